// cp.async.bulk and cp.reduce.async.bulk, of plain bytes and of a tensor's tiles.

#include "Instructions/Atomic.h"
#include "Instructions/Mbarrier.h"
#include "Instructions/Opcodes.h"
#include "Instructions/TensorMap.h"
#include "Machine/Access.h"
#include "Machine/Traffic.h"

namespace nereid::sim {
namespace {

/// A mode beyond these is `Reduces` plus the operation.
enum Mode : uint8_t { Loads, Stores, Reduces };

/// One thread's copy, a row at a time.
class Transfer {
public:
  /// A load's mbarrier comes last of its addresses. `block` is that of a multicast, or else null.
  Transfer(Warp &warp, unsigned lane, uint64_t address, uint64_t size, uint32_t alignment,
           std::optional<unsigned> block)
      : warp(warp), program(warp.program), instruction(*warp.current), lane(lane),
        actor(warp.actor(Queue::BulkCopies)), block(block),
        cursor(locateInBlock(address, size, alignment)) {
    actor.stamp.lanes = 1U << lane;
    if (instruction.mode == Loads) {
      uint64_t signal = warp.addressOf(instruction.sources().last(3).data(), lane);
      Mbarrier &mbarrier = findMbarrier(warp, 1U << lane, locateInBlock(signal, 8, 8));
      actor.stamp.agent = mbarrier.agent;
      actor.stamp.time = ++program.bulkCopyTime;
      mbarrier.copies.push_back({static_cast<uint32_t>(size), actor.stamp.time});
    }
    countBulkWavefronts(*warp.counters, size);
    warp.chargeSteps(size / wavefrontBytes);
  }

  /// Moves the next `size` bytes of shared memory, of which those from `begin` to `end` are in
  /// the tensor. `address` is that of the first of all.
  void moveRow(uint64_t address, uint32_t size, uint32_t begin, uint32_t end) {
    bool loads = instruction.mode == Loads;
    if (begin >= end || !locate(warp, lane, Space::Global, address + begin, end - begin,
                                loads ? Intent::Read : Intent::Write))
      begin = end = 0;
    else if (isFirstReceiver())
      countBulkSectors(*warp.counters, address + begin, end - begin);
    if (program.observer && begin < end && isFirstReceiver())
      program.observer->touch(warp, address + begin, end - begin);
    for (uint32_t byte = 0; byte < size; byte += chunkBytes, cursor += chunkBytes) {
      uint32_t offset = swizzle(sharedBase + cursor, lineBytes) - sharedBase;
      if (offset + chunkBytes > program.shared.bytes().size())
        warp.fault(FaultKind::OutOfBounds, lane, "a swizzled tile passes the end of shared memory");
      uint32_t inside = byte >= begin && byte < end ? std::min(end - byte, chunkBytes) : 0;
      loads ? loadChunk(offset, address + byte, inside)
            : storeChunk(offset, address + byte, inside);
    }
  }

  uint32_t lineBytes = chunkBytes;
  std::array<std::byte, chunkBytes> fill{};
  Type type = Type::B8;
  bool flushesSubnormals = false;

private:
  uint32_t locateInBlock(uint64_t address, uint64_t size, uint32_t alignment) const {
    if (block)
      address = (address & lowBits(sharedRankShift)) | (*block + 1) << sharedRankShift;
    return locateShared(warp, lane, Space::Shared, address, size, alignment);
  }
  /// A multicast reads its source once.
  bool isFirstReceiver() const {
    return !block || !(warp.get(instruction.sources().back(), lane) & lowBits(*block));
  }

  void loadChunk(uint32_t offset, uint64_t address, uint32_t inside) {
    std::array<std::byte, chunkBytes> data = fill;
    if (inside) {
      if (program.races)
        GlobalRaces::Visit(warp, actor).read(lane, address, inside);
      std::memcpy(data.data(), std::bit_cast<const void *>(address), inside);
    }
    if (warp.undefined)
      warp.undefined->copyToShared(offset, chunkBytes, address, inside);
    program.activity.readGlobal = true;
    program.trackSharedWrite(warp, actor, offset, chunkBytes, data.data());
    std::memcpy(program.shared.data() + offset, data.data(), chunkBytes);
  }

  void storeChunk(uint32_t offset, uint64_t address, uint32_t inside) {
    if (!inside)
      return;
    program.trackSharedRead(warp, actor, offset, inside);
    const std::byte *data = program.shared.data() + offset;
    auto *memory = std::bit_cast<std::byte *>(address);
    if (warp.undefined)
      warp.undefined->checkCopyFromShared(lane, offset, inside);
    if (program.races) {
      Actor writer = warp.actor(Queue::BulkWrites);
      writer.isStrong = instruction.mode >= Reduces;
      GlobalRaces::Visit visit(warp, writer);
      writer.isStrong ? visit.update(lane, address, inside, true)
                      : visit.write(lane, address, inside, data);
    }
    program.activity.progressed = true;
    if (instruction.mode == Stores) {
      std::memcpy(memory, data, inside);
      return;
    }
    AtomicUpdate update{static_cast<AtomicUpdate::Operation>(instruction.mode - Reduces), type,
                        flushesSubnormals};
    for (uint32_t byte = 0; byte < inside; byte += sizeOf(type)) {
      uint64_t operand = 0;
      std::memcpy(&operand, data + byte, sizeOf(type));
      update.apply(memory + byte, operand, 0, program.activity.progressed);
    }
  }

  Warp &warp;
  Program &program;
  const Instruction &instruction;
  unsigned lane;
  Actor actor;
  std::optional<unsigned> block;
  uint32_t cursor;
};

/// Calls `copy` for each block that a multicast goes to, or else once with null.
void forEachReceiver(Warp &warp, unsigned lane, auto copy) {
  const Instruction &instruction = *warp.current;
  if (instruction.mode != Loads || instruction.sources().back().isWide())
    return copy(std::nullopt);
  uint32_t blocks = warp.get(instruction.sources().back(), lane) & 0xffff;
  if (blocks >> warp.program.blockCount)
    warp.fault(FaultKind::OutOfBounds, lane, "a multicast names a block that the cluster lacks");
  for (unsigned block : SetBits{blocks})
    copy(block);
}

void runPlainCopy(Warp &warp, const Instruction &instruction) {
  bool loads = instruction.mode == Loads;
  for (unsigned lane : SetBits{warp.active}) {
    uint64_t address = warp.addressOf(instruction.operands + (loads ? 2 : 0), lane);
    uint32_t size = warp.get(instruction.operands[4], lane);
    checkAlignment(warp, lane, address, chunkBytes);
    if (size % chunkBytes)
      warp.fault(FaultKind::Misaligned, lane,
                 "a bulk copy of " + std::to_string(size) +
                     " bytes, which is not a multiple of 16");
    forEachReceiver(warp, lane, [&](std::optional<unsigned> block) {
      Transfer transfer(warp, lane, warp.addressOf(instruction.operands + (loads ? 0 : 2), lane),
                        size, chunkBytes, block);
      transfer.type = instruction.type;
      transfer.moveRow(address, size, 0, size);
    });
  }
}

TensorMap readMap(Warp &warp, unsigned lane, uint64_t address) {
  checkAlignment(warp, lane, address, 64);
  TensorMap map{};
  readGeneric(warp, lane, address, &map, sizeof(map));
  std::string problem = map.findProblem();
  if (problem.empty() && map.rankLessOne + 1 != warp.current->count)
    problem = "its rank is not the instruction's";
  if (!problem.empty())
    warp.fault(FaultKind::OutOfBounds, lane, "the tensor map is not valid: " + problem);
  return map;
}

void copyTile(Warp &warp, unsigned lane, const Operand *tensor, const Operand *shared,
              std::optional<unsigned> block = {}) {
  TensorMap map = readMap(warp, lane, warp.addressOf(tensor, lane));
  unsigned rank = map.rankLessOne + 1;
  int64_t elementBytes = sizeOf(map.elementType());
  std::array<int64_t, TensorMap::maxRank> corner{};
  std::array<uint32_t, TensorMap::maxRank> extent{};
  uint64_t rows = 1;
  for (unsigned axis = 0; axis < rank; ++axis) {
    corner[axis] = static_cast<int32_t>(warp.get(tensor[2 + axis], lane));
    if (corner[axis] < 0 && warp.current->mode != Loads)
      warp.fault(FaultKind::OutOfBounds, lane,
                 "a tile is stored at the negative coordinate " + std::to_string(corner[axis]));
    extent[axis] = (map.box[axis] - 1) / map.elementStrides[axis] + 1;
    rows *= axis ? extent[axis] : 1;
  }
  int64_t firstByte = corner[0] * elementBytes;
  if (firstByte % chunkBytes)
    warp.fault(FaultKind::Misaligned, lane,
               "a tile starts at byte " + std::to_string(firstByte) +
                   " of its row, which is not a multiple of 16");

  int64_t rowBytes = map.box[0] * elementBytes;
  Transfer transfer(warp, lane, warp.addressOf(shared, lane), rows * rowBytes, 128, block);
  transfer.lineBytes = map.lineBytes();
  transfer.type = map.elementType();
  transfer.flushesSubnormals = map.flushesSubnormals();
  uint64_t nan = lowBits(8 * elementBytes - 1);
  for (size_t byte = 0; map.fillsWithNan() && byte < chunkBytes; byte += elementBytes)
    std::memcpy(transfer.fill.data() + byte, &nan, elementBytes);

  uint32_t begin = std::clamp<int64_t>(-firstByte, 0, rowBytes);
  uint32_t end = std::clamp<int64_t>(map.size(0) * elementBytes - firstByte, 0, rowBytes);
  for (uint64_t row = 0; row < rows; ++row) {
    uint64_t address = map.address + firstByte;
    bool isInside = true;
    for (uint64_t axis = 1, rest = row; axis < rank; rest /= extent[axis++]) {
      uint64_t coordinate = corner[axis] + rest % extent[axis] * map.elementStrides[axis];
      isInside &= coordinate < map.size(axis);
      address += coordinate * map.strides[axis - 1];
    }
    transfer.moveRow(address, rowBytes, begin, isInside ? end : 0);
  }
}

void runTensorCopy(Warp &warp, const Instruction &instruction) {
  const Operand *operands = instruction.operands;
  for (unsigned lane : SetBits{warp.active})
    if (instruction.mode == Loads)
      forEachReceiver(warp, lane, [&](std::optional<unsigned> block) {
        copyTile(warp, lane, operands + 2, operands, block);
      });
    else
      copyTile(warp, lane, operands, operands + 2 + instruction.count);
}

} // namespace

void decodeBulkCopy(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  bool isPrefetch = decoder.take("prefetch") && decoder.take("L2");
  decoder.takeCacheHints();
  bool isTensor = decoder.take("tensor");
  if (isTensor) {
    instruction.count = 1 + decoder.takeOneOf({"1d", "2d", "3d", "4d", "5d"});
    decoder.take("tile");
  }
  auto addAddress = [&](Space space) {
    if (isTensor && space == Space::Global)
      decoder.tensorAddress(instruction.count);
    else
      decoder.address(space);
  };
  Space to = decoder.takeSpace();
  addAddress(to);
  Space from = isPrefetch ? Space::Shared : decoder.takeSpace();
  decoder.require((to == Space::Shared && from == Space::Global) ||
                  (to == Space::Global && from == Space::Shared));
  if (!isPrefetch)
    addAddress(from);
  if (!isTensor)
    decoder.source(Type::U32);
  instruction.run = isPrefetch ? doNothing : isTensor ? runTensorCopy : runPlainCopy;
  if (isPrefetch)
    return;

  if (to == Space::Shared) {
    decoder.require(decoder.take("mbarrier::complete_tx::bytes"));
    decoder.address(Space::Shared);
    // The blocks of a multicast; a wide constant stands for none.
    decoder.take("multicast::cluster") ? decoder.source(Type::B16)
                                       : decoder.constantSource(0, Type::B64);
    instruction.mode = Loads;
    return;
  }
  decoder.require(decoder.take("bulk_group"));
  decoder.writesMemory(Space::Global, isTensor ? 1 : chunkBytes);
  instruction.mode = Stores;
  if (decoder.take("reduce")) {
    instruction.mode = Reduces + static_cast<unsigned>(AtomicUpdate::take(decoder));
    decoder.take("noftz");
    instruction.type = isTensor ? Type::B32 : decoder.takeType();
    decoder.require(instruction.type != Type::Pred);
  }
}

} // namespace nereid::sim
