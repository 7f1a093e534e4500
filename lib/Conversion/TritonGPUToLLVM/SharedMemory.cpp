#include "SharedMemory.h"

#include "InlinePTX.h"
#include "RegisterGroups.h"
#include "Threads.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

using Kind = SharedAccess::Kind;

/// The opcode for `access`, which moves `bytes` for each lane. `verb` is `ld` or `st`.
std::string getOpcode(StringRef verb, const SharedAccess &access, unsigned elementBytes) {
  unsigned bytes = elementBytes << access.covered.size();
  if (access.kind == Kind::Vector)
    return verb.str() + ".shared" + accessSuffix(elementBytes, bytes);
  return llvm::formatv("{0}matrix.sync.aligned.m8n8.x{1}{2}.shared.b16", verb, bytes / 4,
                       access.kind == Kind::TransposedMatrix ? ".trans" : "");
}

unsigned getStoredBytes(Type type) {
  return isa<LLVM::LLVMPointerType>(type) ? 8 : getElementBytes(type);
}

} // namespace

bool hasUser(AllocOp buffer, function_ref<bool(Operation *)> test) {
  return llvm::any_of(buffer->getUsers(),
                      [&](Operation *view) { return llvm::any_of(view->getUsers(), test); });
}

unsigned getOffset(Operation *op) {
  auto offset = op->getAttrOfType<IntegerAttr>(kOffsetAttr);
  if (!offset)
    refuse(op, "needs shared memory, but none was allocated");
  return offset.getInt();
}

SharedTile SharedTile::ofView(Lowering &lowering, Value value) {
  auto view = value.getDefiningOp<ViewOp>();
  AllocOp buffer = view.getAlloc();
  RankedTensorType whole = buffer.getType().getTile();
  SharedLayout layout(buffer.getAddress() ? toMatrix(*buffer.getAddress())
                                          : BitMatrix::identity(getTileBits(whole)),
                      getElementBytes(whole));
  SharedTile tile{layout.viewed(view.getMap()), getOffset(buffer)};
  tile.origin = layout.byteOffsets()(view.getOrigin());
  if (view.getSlot())
    tile.slotOffset =
        lowering.emit.mul(lowering.get(view.getSlot()), lowering.emit.i32(getTileBytes(whole)));
  return tile;
}

SharedTile SharedTile::plain(Type tile, unsigned offset) {
  return {SharedLayout(BitMatrix::identity(getTileBits(tile)), getElementBytes(tile)), offset};
}

Address SharedTile::address(Lowering &lowering, const BitMatrix &threads, Bits first) const {
  Emitter &emit = lowering.emit;
  BitMatrix bytes = layout.byteOffsets();
  BitMatrix ofThread = threads.then(bytes);
  // Where no thread has a bit set, an xor is an addition, and the instruction does that for free.
  Bits constant = bytes(first) ^ origin;
  Bits contested = unionOf(ofThread.getColumns());
  Value base = emit.bitXor(mapThreadId(emit, ofThread), emit.i32(constant & contested));
  base = emit.add(lowering.sharedBase(), base);
  return {slotOffset ? emit.add(base, slotOffset) : base, offset + (constant & ~contested)};
}

Address SharedTile::address(Lowering &lowering, Value element) const {
  Emitter &emit = lowering.emit;
  Value within = emit.bitXor(mapBits(emit, element, layout.byteOffsets()), emit.i32(origin));
  Value base = emit.add(lowering.sharedBase(), within);
  return {slotOffset ? emit.add(base, slotOffset) : base, offset};
}

void SharedTile::store(Lowering &lowering, const SharedUser &user, ArrayRef<Value> elements) const {
  Emitter &emit = lowering.emit;
  SharedAccess access = planSharedAccess(user, layout);
  std::string opcode = getOpcode("st", access, layout.elementBytes);
  // All the lanes of a warp take part in storing a matrix.
  Bits replicas = user.layout.replicaBits();
  Value stores = access.kind == Kind::Vector
                     ? isLeader(emit, user.layout)
                     : threadIdMatches(emit, replicas & ~lowBits(kLaneBits));
  for (Bits first : subsetsOf(user.layout.inRegisters() & ~unionOf(access.covered))) {
    Registers operands =
        emit.toWords(llvm::map_to_vector(spannedOffsets(first, access.covered), [&](Bits at) {
          return elements[user.layout.registerOf(at)];
        }));
    unsigned count = operands.size();
    Address to = address(lowering, access.addressed, first);
    operands.push_back(to.base);
    ptxIf(emit, stores,
          opcode + " " + to.text(count) + ", " +
              operandList(0, count, count > 1 || access.kind != Kind::Vector) + ";",
          {}, operands);
  }
}

Registers SharedTile::loadPiece(Lowering &lowering, const SharedAccess &access, Bits first,
                                Type type) const {
  Emitter &emit = lowering.emit;
  unsigned count = 1U << access.covered.size();
  SmallVector<Type> words = getWordTypes(emit, layout.elementBytes, layout.elementBytes * count);
  Address from = address(lowering, access.addressed, first);
  std::string text = getOpcode("ld", access, layout.elementBytes) + " " +
                     operandList(0, words.size(), words.size() > 1 || access.kind != Kind::Vector) +
                     ", " + from.text(words.size()) + ";";
  return emit.fromWords(emit.ptx(text, words, from.base, Emitter::Effects::Some), type, count);
}

Registers SharedTile::load(Lowering &lowering, const SharedUser &user, Type type) const {
  SharedAccess access = planSharedAccess(user, layout);
  Registers elements(user.layout.numRegisters());
  for (Bits first : subsetsOf(user.layout.inRegisters() & ~unionOf(access.covered)))
    scatter(elements, user.layout, first, access.covered, loadPiece(lowering, access, first, type));
  return elements;
}

SmallVector<Registers> exchangeThroughShared(Lowering &lowering, unsigned offset,
                                             const Layout &from, const Layout &to,
                                             ArrayRef<Registers> tiles) {
  SharedUser writer{from, lowering.launch.target.hasStmatrix};
  SharedUser reader{to, true};
  SmallVector<SharedTile, 2> places;
  for (const Registers &elements : tiles) {
    unsigned bytes = getStoredBytes(elements.front().getType());
    places.push_back({chooseSharedLayout({writer, reader}, bytes), offset});
    places.back().store(lowering, writer, elements);
    offset += llvm::alignTo(bytes << from.tileBits(), kScratchAlignment);
  }
  lowering.emit.barrier();
  SmallVector<Registers> moved;
  for (auto [place, elements] : llvm::zip(places, tiles))
    moved.push_back(place.load(lowering, reader, elements.front().getType()));
  return moved;
}

void lowerLocalStore(Lowering &lowering, LocalStoreOp op) {
  SharedTile::ofView(lowering, op.getView())
      .store(lowering, getSharedUser(op), lowering.getAll(op.getSrc()));
  if (hasUser(op.getView().getDefiningOp<ViewOp>().getAlloc(),
              llvm::IsaPred<WarpgroupDotOp, TensorStoreOp>))
    fenceAsyncProxy(lowering.emit);
}

void lowerLocalLoad(Lowering &lowering, LocalLoadOp op) {
  SharedTile tile = SharedTile::ofView(lowering, op.getView());
  SharedUser user = getSharedUser(op);
  Type type = convertElementType(op.getType());
  if (!findWaitingFactor(op))
    return lowering.set(op, tile.load(lowering, user, type));
  lowering.defer(op, [&lowering, result = op.getResult(), tile, type,
                      access = planSharedAccess(user, tile.layout)](Bits offset) {
    Bits first = offset & ~unionOf(access.covered);
    for (auto [at, element] : llvm::zip(spannedOffsets(first, access.covered),
                                        tile.loadPiece(lowering, access, first, type)))
      lowering.provide(result, at, element);
    return lowering.get(result, offset);
  });
}

} // namespace mlir::triton::gpu
