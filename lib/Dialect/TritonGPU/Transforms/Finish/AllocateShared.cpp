// Before: ttg.alloc; tt.reduce
// After:  ttg.alloc {ttg.offset = 0}; tt.reduce {ttg.offset = 8192}

#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"
#include "triton/Dialect/TritonGPU/Transforms/CheckLayouts.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// The shared memory of one op, and the positions in the function between which it is in use.
struct Claim {
  Operation *op;
  unsigned first, last;
  unsigned bytes = 0;
  unsigned offset = 0;
  /// Claims that are not live at the same time, but whose space it would take a barrier to reuse.
  SmallVector<unsigned, 2> neighbours = {};
};

class Allocator {
public:
  explicit Allocator(FuncOp function);
  /// Sets the offsets, and gives the size.
  unsigned run();
  /// The estimate for the largest tile that is converted or accumulated.
  unsigned registers;

private:
  unsigned lastUse(AllocOp alloc) const;
  void findNeighbours();
  void splitConversions();
  unsigned place(unsigned separateUpTo);
  unsigned budget(unsigned needed) const;

  Launch launch;
  /// The position after each op's nested ones.
  DenseMap<Operation *, unsigned> endOf;
  SmallVector<Claim> claims;
};

Allocator::Allocator(FuncOp function) : launch(function) {
  registers = estimateRegisters(launch, {});
  unsigned position = 0;
  function.walk([&](Operation *op) {
    endOf[op] = ++position;
    if (unsigned bytes = getSharedBytes(op))
      claims.push_back({op, position, position, bytes});
    if (isa<ConvertLayoutOp, DotOp, WarpgroupDotOp>(op))
      registers = std::max(registers, estimateRegisters(launch, op->getResult(0).getType()));
  });
  for (Claim &claim : claims)
    if (auto alloc = dyn_cast<AllocOp>(claim.op))
      claim.last = lastUse(alloc);
}

/// A use inside a loop or conditional that the buffer was made outside of lasts to its end.
unsigned Allocator::lastUse(AllocOp alloc) const {
  unsigned last = endOf.at(alloc);
  auto extend = [&](Operation *user) {
    last = std::max(last, endOf.at(alloc->getBlock()->findAncestorOpInBlock(*user)));
  };
  // An mbarrier stays one until it is dropped.
  if (llvm::any_of(alloc->getUsers(), llvm::IsaPred<SignalInitOp>) &&
      llvm::none_of(alloc->getUsers(), llvm::IsaPred<SignalDropOp>))
    return endOf.at(alloc->getParentOp());
  for (Operation *user : alloc->getUsers()) {
    extend(user);
    if (isa<ViewOp>(user))
      llvm::for_each(user->getUsers(), extend);
  }
  return last;
}

void Allocator::findNeighbours() {
  auto link = [&](unsigned one, unsigned other) {
    claims[one].neighbours.push_back(other);
    claims[other].neighbours.push_back(one);
  };
  DenseMap<Operation *, std::pair<unsigned, unsigned>> endsOfLoop;
  for (unsigned index : llvm::seq<unsigned>(claims.size())) {
    if (index > 0)
      link(index - 1, index);
    if (auto loop = claims[index].op->getParentOfType<LoopLikeOpInterface>())
      endsOfLoop.try_emplace(loop, index, index).first->second.second = index;
  }
  for (auto [first, last] : llvm::make_second_range(endsOfLoop))
    link(first, last);
}

/// The most shared memory that keeps as many programs resident as `needed` bytes would.
unsigned Allocator::budget(unsigned needed) const {
  unsigned programs = launch.target.residentPrograms(launch.numWarps, registers, needed);
  return std::max(needed, launch.target.sharedBudget(programs));
}

void Allocator::splitConversions() {
  // Each conversion's smallest size: only the bits that make its vectors stay together.
  auto spareBits = [](ConvertLayoutOp convert) {
    Bits common = getLayout(convert.getSrc()).inRegisters() & getLayout(convert).inRegisters();
    return depositBits(~(kVectorBytes / getElementBytes(convert.getType()) - 1), common);
  };
  SmallVector<Claim *> conversions;
  for (Claim &claim : claims)
    if (auto convert = dyn_cast<ConvertLayoutOp>(claim.op)) {
      claim.bytes = getTileBytes(convert.getType()) >> std::popcount(spareBits(convert));
      conversions.push_back(&claim);
    }
  if (conversions.empty())
    return;

  // Beside a loop that needs rings, a few more rounds are not worth a larger kernel.
  bool hasRings = llvm::any_of(claims, [](const Claim &claim) {
    auto alloc = dyn_cast<AllocOp>(claim.op);
    return alloc && alloc.getPipelined();
  });
  unsigned limit = hasRings ? place(0) : budget(place(0));
  for (Claim *claim : conversions) {
    unsigned beside = 0;
    for (const Claim &other : claims)
      if (&other != claim && other.first <= claim->last && claim->first <= other.last)
        beside = std::max(beside, other.offset + other.bytes);
    auto convert = cast<ConvertLayoutOp>(claim->op);
    Bits rounds = spareBits(convert);
    for (; rounds && beside + claim->bytes * 2 <= limit; rounds &= rounds - 1)
      claim->bytes *= 2;
    if (rounds)
      convert.setRounds(rounds);
  }
}

/// First fit, buffers first and then in program order. Gives the size. Neighbours stay apart if one
/// of them has at most `separateUpTo` bytes.
unsigned Allocator::place(unsigned separateUpTo) {
  SmallVector<unsigned> buffers;
  SmallVector<unsigned> scratch;
  for (auto [index, claim] : llvm::enumerate(claims))
    (isa<AllocOp>(claim.op) ? buffers : scratch).push_back(index);
  llvm::BitVector isPlaced(claims.size());
  unsigned size = 0;
  for (unsigned index : llvm::concat<unsigned>(buffers, scratch)) {
    Claim &claim = claims[index];
    SmallVector<const Claim *> obstacles;
    for (unsigned other : buffers)
      if (isPlaced[other] && claims[other].first <= claim.last && claim.first <= claims[other].last)
        obstacles.push_back(&claims[other]);
    for (unsigned other : claim.neighbours)
      if (isPlaced[other] && std::min(claim.bytes, claims[other].bytes) <= separateUpTo)
        obstacles.push_back(&claims[other]);
    llvm::sort(obstacles, [](const Claim *a, const Claim *b) { return a->offset < b->offset; });

    claim.offset = 0;
    for (const Claim *obstacle : obstacles)
      if (claim.offset + claim.bytes > obstacle->offset)
        claim.offset =
            std::max<unsigned>(claim.offset, llvm::alignTo(obstacle->offset + obstacle->bytes,
                                                           getSharedAlignment(claim.op)));
    isPlaced.set(index);
    size = std::max(size, claim.offset + claim.bytes);
  }
  return size;
}

unsigned Allocator::run() {
  constexpr unsigned kSmallScratch = 1024;
  // Beyond this, a barrier is cheaper than what the L1 cache would lose.
  constexpr unsigned kLargeScratch = 16 * 1024;
  splitConversions();
  findNeighbours();
  unsigned limit = budget(place(0));
  unsigned size = 0;
  for (unsigned separateUpTo : {kLargeScratch, kSmallScratch, 0U}) {
    size = place(separateUpTo);
    if (size <= limit)
      break;
  }
  for (const Claim &claim : claims)
    claim.op->setAttr(kOffsetAttr, Builder(claim.op).getI32IntegerAttr(int32_t(claim.offset)));
  return size;
}

struct AllocateShared : impl::AllocateSharedPassBase<AllocateShared> {
  void runOnOperation() override {
    if (failed(checkLayouts(getOperation())))
      return signalPassFailure();
    unsigned size = 0;
    unsigned registers = 0;
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      Allocator allocator(function);
      size = std::max(size, allocator.run());
      registers = std::max(registers, allocator.registers);
    }
    Builder builder(&getContext());
    getOperation()->setAttr(kSharedBytesAttr, builder.getI32IntegerAttr(int32_t(size)));
    getOperation()->setAttr(kRegistersAttr, builder.getI32IntegerAttr(int32_t(registers)));
  }
};

} // namespace
} // namespace mlir::triton::gpu
