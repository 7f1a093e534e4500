#include "CostModel.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"
#include "triton/Layout/WarpConversion.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr uint64_t kSectorBytes = 32;
constexpr uint64_t kLineBytes = 128;
/// Set by predicted times: an address with its mask, and a request to L2.
constexpr Cost kAddress = 12, kCacheLine = 4;
constexpr Cost kShuffleAndCombine = 4;
constexpr Cost kExchange = 56;
/// How much dearer a trip through shared memory is where there is too little of it.
constexpr Cost kScarcity = 16;
/// More than this tends to displace a resident program.
constexpr unsigned kLargeScratch = 16 * 1024;
constexpr Cost kMostReplicatedWords = 64;
/// Copies narrower than a word do not exist.
constexpr Cost kImpossible = 1 << 24;

/// Each loop is taken to run eight trips.
Cost weight(unsigned loopDepth) { return Cost(1) << (3 * std::min(loopDepth, 5U)); }

uint64_t distance(const AxisInfo &address, Bits bit) {
  int64_t stride = address.strideOf(bit);
  return stride < 0 ? -uint64_t(stride) : uint64_t(stride);
}

/// The tile bits from the nearest in memory to the farthest, as far as that is known. Bits along
/// which nothing is known follow in the tile's own order, and those that repeat an address last.
BitList nearestFirst(const AxisInfo &address) {
  BitList order = splitBits(lowBits(address.strides.size()));
  std::ranges::sort(order, {},
                    [&](Bits bit) { return std::pair(distance(address, bit) - 1, bit); });
  return order;
}

/// How many aligned blocks of `bytes` the elements spanned by `bits` touch.
Cost countBlocks(const AxisInfo &address, Bits bits, uint64_t bytes) {
  return Cost(1) << llvm::count_if(splitBits(bits),
                                   [&](Bits bit) { return distance(address, bit) >= bytes; });
}

Cost ofSharedAccess(Operation *op, const Layout &layout, const Launch &launch) {
  auto store = dyn_cast<LocalStoreOp>(op);
  unsigned bytes = getElementBytes(store ? store.getSrc().getType() : op->getResult(0).getType());
  // Most buffers are laid out afterwards to suit their accesses, but `wgmma` has its own layouts.
  Cost cost = layout.numRegisters() * bytes * 3 / 8;
  if (SmallVector<FactorLayout, 2> required = getRequiredLayouts(op->getOperands().back());
      !required.empty())
    cost = std::ranges::min(llvm::map_to_vector(required, [&](const FactorLayout &shared) {
      return planSharedAccess({layout, launch.target.hasStmatrix}, {shared.address(), bytes})
          .cost();
    }));
  return cost;
}

/// For storing a tile whose rows run along its last axis to a buffer whose rows do not: a thread
/// holds a block that it can move in words both ways, and a quarter warp fills a row of banks.
Layout transposingLayout(const FactorLayout &shared, unsigned warpBits) {
  unsigned tileBits = shared.unswizzled.size();
  BitList inRow(shared.unswizzled.transposed(tileBits).getColumns().take_front(
      log2Exact(shared.swizzleBytes / shared.elementBytes)));
  unsigned vectorBits = log2Exact(kVectorBytes / shared.elementBytes);
  unsigned spare = std::max<int>(0, tileBits - kLaneBits - warpBits);
  unsigned down = std::min({spare, 2U, vectorBits});
  Bits block =
      unionOf(ArrayRef(inRow).take_front(down)) | lowBits(std::min(spare - down, vectorBits));
  BitList order = splitBits(block);
  for (Bits bit : llvm::concat<Bits>(inRow, splitBits(lowBits(tileBits))))
    if (!llvm::is_contained(order, bit))
      order.push_back(bit);
  return Layout::blocked(order, std::popcount(block), warpBits);
}

Cost ofCombining(Operation *op, const Layout &layout) {
  Bits axis = getCombinedAxis(op);
  // A scan keeps a total for each run of registers, and a reduction one for them all.
  Bits firstRun = axis & (lowestBit(axis & ~layout.inRegisters()) - 1);
  Bits combined = (isa<ScanOp>(op) ? firstRun : axis) & layout.inRegisters();
  Cost partials = layout.numRegisters() >> std::popcount(combined);
  Cost cost = layout.numRegisters() +
              partials * std::popcount(layout.inLanes() & axis) * kShuffleAndCombine;
  return cost * op->getNumOperands() + (crossesWarps(layout, axis) ? kExchange + 2 * partials : 0);
}

} // namespace

SmallVector<FactorLayout, 2> getRequiredLayouts(Value view) {
  for (OpOperand &use : view.getUses())
    if (isa<WarpgroupDotOp>(use.getOwner()))
      return getFactorLayouts(view.getType(), use.getOperandNumber());
  return {};
}

bool hasFlexibleResult(const Node &node, const Layout &layout) {
  return isa_and_nonnull<ReduceOp>(node.op) && crossesWarps(layout, getCombinedAxis(node.op));
}

CostModel::CostModel(const LayoutGraph &graph, const AxisAnalysis &axes, const Launch &launch,
                     bool savesShared)
    : graph(graph), axes(axes), launch(launch), savesShared(savesShared) {
  for (const Node &node : graph.nodes)
    if (isa_and_nonnull<AsyncCopyOp>(node.op))
      ringBytes += GlobalAccess::of(node.op)->elementBytes() << node.tileBits;
}

Cost CostModel::ofAccess(Operation *op, const Layout &layout) const {
  GlobalAccess access = *GlobalAccess::of(op);
  const AxisInfo &address = axes[access.pointer];
  BitList vector = getVectorBits(op);
  Bits spanned = unionOf(layout.registerPrefix(vector));
  if (isa<AsyncCopyOp>(op) && (access.elementBytes() << std::popcount(spanned)) < kWordBytes)
    return kImpossible;
  Bits repeated = isa<LoadOp>(op) ? axes[op->getResult(0)].constantBits() : 0;
  Cost instructions = Cost(1) << std::popcount(layout.inRegisters() & ~spanned & ~repeated);
  // Replicas of a large tile, as an exact dot wants its factors, would be spilled.
  if (Cost words = (instructions * access.elementBytes() << std::popcount(spanned)) / kWordBytes;
      layout.replicaBits() && words > kMostReplicatedWords)
    instructions *= kScarcity;
  Bits together = spanned | layout.inLanes();
  // L2 has to merge the parts of a sector that separate instructions write.
  bool splitsSectors =
      isa<StoreOp>(op) && llvm::any_of(splitBits(address.exact & ~together), [&](Bits bit) {
        return distance(address, bit) - 1 < kSectorBytes - 1;
      });
  // An address that is no constant away from another takes arithmetic, and mostly a mask too.
  Cost addresses = Cost(1) << std::popcount(layout.inRegisters() & ~address.exact);
  // Beside large rings, whole sectors do: scratch for a tile of words could displace a program.
  Cost line = ringBytes > 2 * kLargeScratch && access.elementBytes() >= kWordBytes ? 1 : kCacheLine;
  return addresses * kAddress +
         instructions * (3 + (2 + splitsSectors) * countBlocks(address, together, kSectorBytes) +
                         line * countBlocks(address, together, kLineBytes));
}

Cost CostModel::ofNode(unsigned index, const Layout &layout) const {
  const Node &node = graph.nodes[index];
  Operation *op = node.op;
  Cost cost = layout.numRegisters();
  if (node.isFork || (op && (getSourceMap(op) || isa<JoinOp, SplitOp>(op))))
    cost = 0;
  else if (!op)
    cost /= 2;
  else if (GlobalAccess::of(op))
    cost = ofAccess(op, layout);
  else if (isa<ReduceOp, ScanOp>(op))
    cost = ofCombining(op, layout);
  else if (isa<LocalLoadOp, LocalStoreOp>(op))
    cost = ofSharedAccess(op, layout, launch);
  else if (isa<WarpgroupDotOp>(op)) // Each instruction reads its 64 rows of `a` anew.
    cost = (cost << getDotBits(op).k) / 16 * (getMmaFragments(op)->warpgroupColumns(layout) + 65) /
           (getMmaFragments(op)->warpgroupColumns(layout) + 1);
  else if (auto dot = dyn_cast<DotOp>(op))
    cost = (cost << getDotBits(dot).k) / (getMmaFragments(dot) ? 16 : 1);
  else
    cost *= countInstructions(op);
  return cost * weight(node.loopDepth);
}

Cost CostModel::ofEdge(const Edge &edge, const Layout &from, const Layout &to) const {
  const Node &source = graph.nodes[edge.from.node];
  const Node &sink = graph.nodes[edge.to.node];
  Layout held = source.portLayout(edge.from.port, from);
  Layout wanted = sink.portLayout(edge.to.port, to);
  Value value = graph[edge.from].value;
  unsigned depth = std::min(source.loopDepth, sink.loopDepth);
  if (hasFlexibleResult(source, from))
    return (wanted.numRegisters() << std::popcount(from.inWarps() & getCombinedAxis(source.op))) *
           weight(depth);
  if (held == wanted)
    return 0;
  // A loop's initial value is converted once, and its result too.
  OpOperand *use = graph[edge.to].use;
  if (!source.op && !source.isFork)
    depth = std::min(depth, getLoopDepth(&value.getParentBlock()->front()));
  if (use && !sink.op)
    depth = std::min(depth, getLoopDepth(use->getOwner()));
  // Of equal places, the one next to a dot wins: both its factors can then share a barrier.
  Cost elsewhere = graph[edge.to].map ? 1 : 0;
  unsigned bytes = getElementBytes(value.getType());
  Cost cost = conversionCost(held, wanted, bytes) + elsewhere;
  if ((savesShared || getTileBytes(value.getType()) > kLargeScratch) &&
      !planWithinWarps(held, wanted, bytes))
    cost *= savesShared ? kScarcity : 2;
  return cost * weight(depth);
}

Layout CostModel::coalesced(Operation *op) const {
  GlobalAccess access = *GlobalAccess::of(op);
  BitList order = getVectorBits(op);
  unsigned vectorBits = order.size();
  for (Bits bit : nearestFirst(axes[access.pointer]))
    if (!llvm::is_contained(order, bit))
      order.push_back(bit);
  // A small tile is spread over all threads rather than moved in wide pieces by a few.
  if (!isa<AsyncCopyOp>(op))
    vectorBits =
        std::min<int>(vectorBits, std::max<int>(0, order.size() - kLaneBits - launch.warpBits()));
  return Layout::blocked(order, vectorBits, launch.warpBits());
}

Layout CostModel::initial(unsigned index) const {
  const Node &node = graph.nodes[index];
  if (node.op && GlobalAccess::of(node.op))
    return coalesced(node.op);
  if (std::optional<MmaFragments> mma = getMmaFragments(node.op))
    return mma->accumulators(launch.warpBits()).front();
  if (isa_and_nonnull<LocalLoadOp>(node.op))
    return wishes(index, {}).front();
  return Layout::blocked(splitBits(lowBits(node.tileBits)), 0, launch.warpBits());
}

SmallVector<Layout> CostModel::wishes(unsigned index, const Layout &current) const {
  const Node &node = graph.nodes[index];
  Operation *op = node.op;
  if (!op)
    return {};
  if (GlobalAccess::of(op))
    return {coalesced(op)};
  if (isa<ReduceOp, ScanOp>(op)) {
    Bits axis = getCombinedAxis(op);
    return {moveOffAxis(current, axis, ~lowBits(kLaneBits)), moveOffAxis(current, axis, ~Bits(0))};
  }
  if (auto store = dyn_cast<LocalStoreOp>(op)) {
    SmallVector<FactorLayout, 2> required = getRequiredLayouts(store.getView());
    return required.size() == 1 ? SmallVector{transposingLayout(required[0], launch.warpBits())}
                                : SmallVector<Layout>();
  }
  unsigned spare = std::max<int>(0, node.tileBits - kLaneBits - launch.warpBits());
  BitList order = splitBits(lowBits(node.tileBits));
  if (isa<LocalLoadOp>(op)) {
    unsigned vectorBits = log2Exact(kVectorBytes / getElementBytes(op->getResult(0).getType()));
    return {Layout::blocked(order, std::min(spare, vectorBits), launch.warpBits())};
  }
  if (std::optional<MmaFragments> mma = getMmaFragments(op))
    return mma->accumulators(launch.warpBits());
  if (!isa<DotOp>(op))
    return {};

  // Multiply-adds read the fewest factors if each thread's block of the result is square.
  DotBits bits = getDotBits(op);
  unsigned rows = std::min(bits.m, spare / 2);
  unsigned columns = std::min(bits.n, spare - rows);
  Bits block = lowBits(std::min(columns, 2U)) | lowBits(std::min(rows, 2U)) << bits.n |
               (lowBits(bits.n) & ~lowBits(bits.n - (columns - std::min(columns, 2U))));
  std::ranges::sort(order, {}, [&](Bits bit) { return std::pair(!(bit & block), bit); });
  return {Layout::blocked(order, std::popcount(block), launch.warpBits())};
}

} // namespace mlir::triton::gpu
