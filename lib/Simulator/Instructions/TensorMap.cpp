// Makes tensor maps, on the host and in a kernel.

#include "Instructions/TensorMap.h"

#include "Decode/Decoder.h"
#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

namespace nereid::sim {
namespace {

/// By the values of `.elemtype`.
constexpr Type elementTypes[] = {Type::U8,   Type::U16, Type::U32, Type::S32, Type::U64,
                                 Type::S64,  Type::F16, Type::F32, Type::F32, Type::F64,
                                 Type::BF16, Type::F32, Type::F32};
/// The driver numbers the same types differently.
constexpr uint32_t elementKindOfDataType[] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12};

/// Writes a whole map to either space, as one lane or with no lanes as the whole warp.
void writeMap(Warp &warp, LaneMask lanes, Space space, uint64_t address, const std::byte *map) {
  unsigned lane = lanes ? std::countr_zero(lanes) : warp.firstLane();
  checkAlignment(warp, lane, address, 64);
  std::byte *bytes = locate(warp, lane, space, address, sizeof(TensorMap), Intent::Write);
  if (!bytes)
    return;
  Actor actor = warp.actor(Queue::Threads);
  actor.stamp.lanes = lanes;
  if ((space == Space::Generic ? spaceOf(address) : space) == Space::Shared)
    warp.program.trackSharedWrite(warp, actor, bytes - warp.program.shared.data(),
                                  sizeof(TensorMap), map);
  std::memmove(bytes, map, sizeof(TensorMap));
}

/// `mode` is the field's offset, and `count` its size.
void runReplace(Warp &warp, const Instruction &instruction) {
  for (unsigned lane : SetBits{warp.active}) {
    uint64_t address = warp.addressOf(instruction.operands, lane);
    std::array<std::byte, sizeof(TensorMap)> map{};
    if (const std::byte *bytes =
            locate(warp, lane, instruction.space, address, map.size(), Intent::Read))
      std::memcpy(map.data(), bytes, map.size());
    uint64_t value = warp.get(instruction.operands[2], lane);
    if (instruction.mode == offsetof(TensorMap, fill))
      value <<= TensorMap::nanFillBit;
    if (instruction.mode - offsetof(TensorMap, sizesLessOne) < sizeof(TensorMap::sizesLessOne))
      --value;
    std::memcpy(map.data() + instruction.mode, &value, instruction.count);
    writeMap(warp, 1U << lane, instruction.space, address, map.data());
  }
}

void decodeReplace(Decoder &decoder) {
  struct Field {
    size_t offset;
    uint8_t size;
    /// 0 unless it has a value for each dimension.
    uint8_t entries;
  };
  constexpr Field fields[] = {
      {offsetof(TensorMap, address), 8, 0},        {offsetof(TensorMap, strides), 8, 4},
      {offsetof(TensorMap, sizesLessOne), 4, 5},   {offsetof(TensorMap, box), 4, 5},
      {offsetof(TensorMap, elementStrides), 4, 5}, {offsetof(TensorMap, rankLessOne), 4, 0},
      {offsetof(TensorMap, elementKind), 4, 0},    {offsetof(TensorMap, interleave), 4, 0},
      {offsetof(TensorMap, swizzleMode), 4, 0},    {offsetof(TensorMap, fill), 4, 0}};
  Field field = fields[decoder.takeOneOf({"global_address", "global_stride", "global_dim",
                                          "box_dim", "element_stride", "rank", "elemtype",
                                          "interleave_layout", "swizzle_mode", "fill_mode"})];
  Instruction &instruction = decoder.instruction;
  Type type = decoder.takeType();
  decoder.require(decoder.take("tile") && decoder.take("b1024") && sizeOf(type) == field.size);
  instruction.space = decoder.address(decoder.takeSpace());
  instruction.mode =
      field.offset + (field.entries ? field.size * decoder.immediate(field.entries - 1) : 0);
  instruction.count = field.size;
  decoder.source(type);
  instruction.run = runReplace;
}

void runPublish(Warp &warp, const Instruction &instruction) {
  unsigned lane = warp.firstLane();
  uint32_t offset =
      locateShared(warp, lane, Space::Shared, warp.addressOf(instruction.operands + 2, lane),
                   sizeof(TensorMap), 128);
  warp.program.trackSharedRead(warp, warp.actor(Queue::Threads), offset, sizeof(TensorMap));
  writeMap(warp, 0, Space::Global, warp.addressOf(instruction.operands, lane),
           warp.program.shared.data() + offset);
  warp.timeline.synchroniseLanes();
}

void decodeTensorMap(Decoder &decoder) {
  if (decoder.takeOneOf({"replace", "cp_fenceproxy"}) == 0)
    return decodeReplace(decoder);
  decoder.takeWarpWide();
  decoder.takeAny({"cta", "cluster", "gpu", "sys"});
  decoder.require(decoder.take("tensormap::generic") && decoder.take("release") &&
                  decoder.takeSpace() == Space::Global && decoder.takeSpace() == Space::Shared);
  decoder.address(Space::Global);
  decoder.address(Space::Shared);
  decoder.require(decoder.immediate(sizeof(TensorMap)) == sizeof(TensorMap));
  decoder.instruction.run = runPublish;
}

} // namespace

Type TensorMap::elementType() const { return elementTypes[elementKind]; }

std::string TensorMap::findProblem() const {
  if (rankLessOne >= maxRank)
    return "its rank is not from 1 to 5";
  if (elementKind >= std::size(elementTypes) || swizzleMode > 3 || interleave != 0 ||
      fill > 1U << nanFillBit)
    return "its element type, swizzle, interleave or fill is not supported";
  if (fillsWithNan() && !isFloat(elementType()))
    return "only floats can be filled with NaN";
  if (address % chunkBytes)
    return "its address is not a multiple of 16";
  for (unsigned axis = 0; axis <= rankLessOne; ++axis) {
    if (box[axis] < 1 || box[axis] > 256)
      return "a side of its box is not from 1 to 256";
    if (elementStrides[axis] < 1 || elementStrides[axis] > 8)
      return "an element stride is not from 1 to 8";
    if (axis && (strides[axis - 1] % chunkBytes || strides[axis - 1] >> 40))
      return "a stride is not a multiple of 16 bytes below 2^40";
  }
  uint32_t rowBytes = box[0] * sizeOf(elementType());
  if (rowBytes % chunkBytes)
    return "a row of its box is not a multiple of 16 bytes";
  if (swizzleMode && rowBytes > lineBytes())
    return "a row of its box is wider than its swizzle";
  return "";
}

std::array<std::byte, 128> encodeTensorMap(const TiledTensor &tensor) {
  TensorMap map{};
  map.address = tensor.address;
  map.strides = tensor.strides;
  map.box = tensor.box;
  map.elementStrides.fill(1);
  map.rankLessOne = tensor.rank - 1;
  map.elementKind = tensor.dataType < std::size(elementKindOfDataType)
                        ? elementKindOfDataType[tensor.dataType]
                        : UINT32_MAX;
  map.swizzleMode = tensor.swizzle;
  map.fill = tensor.outOfBoundsFill << TensorMap::nanFillBit;
  std::string problem = map.findProblem();
  for (unsigned axis = 0; problem.empty() && axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] == 0 || tensor.shape[axis] > 1ULL << 32)
      problem = "a dimension is not from 1 to 2^32";
    map.sizesLessOne[axis] = std::min<uint64_t>(tensor.shape[axis], UINT32_MAX) - 1;
  }
  if (!problem.empty())
    throw std::invalid_argument("cannot make a tensor map: " + problem);
  return std::bit_cast<std::array<std::byte, 128>>(map);
}

void addTensorMapOpcodes(OpcodeTable &table) { table["tensormap"] = decodeTensorMap; }

} // namespace nereid::sim
