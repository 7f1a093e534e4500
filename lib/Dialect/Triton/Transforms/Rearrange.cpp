#include "Rearrange.h"

#include "mlir/IR/Matchers.h"

#include <map>

namespace mlir::triton {
namespace {

using Sizes = SmallVector<int64_t>;

int64_t lowestPower(int64_t value) { return value & -value; }

int64_t paddedSize(ArrayRef<int64_t> sizes) {
  return llvm::product_of(llvm::map_range(sizes, padSize), int64_t(1));
}

/// Picks blocks of a tile that is seen as `outer` rows of blocks of `inner` elements.
class BlockPicker {
public:
  /// From the positions of the result's blocks, a scalar or a tile, to those of their sources.
  using Sources = function_ref<Value(Value)>;

  BlockPicker(TileBuilder &builder, Value tile, int64_t outer, int64_t inner)
      : builder(builder), tile(tile), outer(outer), inner(inner),
        count(cast<ShapedType>(tile.getType()).getNumElements() / outer / inner) {}

  Value pick(int64_t wanted, unsigned threads, Sources sources);

private:
  Value reshape(Value value, ArrayRef<int64_t> shape) {
    return builder.make<ReshapeOp>(cast<RankedTensorType>(value.getType()).clone(shape), value);
  }
  Value split(int64_t first, int64_t length);
  Value join(ArrayRef<int64_t> blocks);

  TileBuilder &builder;
  Value tile;
  int64_t outer, inner, count;
  std::map<std::pair<int64_t, int64_t>, Value> parts;
};

/// The aligned run of `length` blocks from `first`.
Value BlockPicker::split(int64_t first, int64_t length) {
  if (length == count)
    return reshape(tile, {outer, length * inner});
  if (!parts.contains({first, length})) {
    Value both = reshape(split(first & ~length, 2 * length), {outer, 2, length * inner});
    auto halves = SplitOp::create(builder, builder.make<TransOp>(both, ArrayRef{0, 2, 1}));
    parts[{first & ~length, length}] = halves.getOutLHS();
    parts[{first | length, length}] = halves.getOutRHS();
  }
  return parts.at({first, length});
}

Value BlockPicker::join(ArrayRef<int64_t> blocks) {
  auto length = int64_t(blocks.size());
  if (blocks[0] % length == 0 && llvm::equal(blocks, llvm::seq(blocks[0], blocks[0] + length)))
    return split(blocks[0], length);
  Value low = join(blocks.take_front(length / 2)), high = join(blocks.take_back(length / 2));
  Value both = builder.make<TransOp>(builder.make<JoinOp>(low, high), ArrayRef{0, 2, 1});
  return reshape(both, {outer, length * inner});
}

Value BlockPicker::pick(int64_t wanted, unsigned threads, Sources sources) {
  auto type = cast<RankedTensorType>(tile.getType()).clone({outer, wanted, inner});
  if (count == 1)
    return builder.make<BroadcastOp>(type, reshape(tile, {outer, 1, inner}));
  // Splits and joins cost nothing once the blocks lie in registers, as few or large ones can.
  if (std::max(count, wanted) <= (outer * inner >= threads ? 64 : 8)) {
    Sizes blocks;
    for (int64_t position : llvm::seq(wanted)) {
      APInt source;
      matchPattern(sources(builder.integer(builder.getI32Type(), position)),
                   m_ConstantInt(&source));
      blocks.push_back(source.getSExtValue() & (count - 1));
    }
    return join(blocks);
  }
  Value indices = reshape(sources(builder.range(wanted)), {1, wanted, 1});
  indices = builder.make<BroadcastOp>(type.clone(builder.getI32Type()), indices);
  return builder.make<GatherOp>(type, reshape(tile, {outer, count, inner}), indices, 1);
}

/// Merges each power of two into the size before it, which leaves the padding where it is.
Sizes mergePowers(ArrayRef<int64_t> shape) {
  Sizes merged;
  for (int64_t size : shape)
    if (!merged.empty() && (llvm::isPowerOf2_64(size) || merged.back() == 1))
      merged.back() *= size;
    else
      merged.push_back(size);
  return merged;
}

} // namespace

Value expandSlice(SliceOp op, unsigned threads) {
  TileBuilder builder(op);
  ArrayRef<int64_t> shape = op.getSrc().getType().getShape();
  int64_t outer = paddedSize(shape.take_front(op.getAxis()));
  int64_t inner = paddedSize(shape.drop_front(op.getAxis() + 1));
  int64_t from = shape[op.getAxis()], to = op.getType().getDimSize(op.getAxis());
  int64_t start = op.getStartAttr().getInt(), step = op.getStepAttr().getInt();
  Value tile = op.getSrc();

  // An even step fixes the low bits of every position.
  if (int64_t period = std::min(lowestPower(step), from); period > 1) {
    from /= period;
    tile = BlockPicker(builder, tile, outer * from, inner).pick(1, threads, [&](Value at) {
      return builder.integer(at.getType(), start & (period - 1));
    });
    start = llvm::divideFloorSigned(start, period);
    step /= period;
  }
  int64_t run = step == 1 ? lowestPower(start | from | to) : 1;
  tile = BlockPicker(builder, tile, outer, inner * run).pick(to / run, threads, [&](Value at) {
    return builder.make<arith::AddIOp>(builder.with<arith::MulIOp>(at, step),
                                       builder.integer(at.getType(), start / run));
  });
  return builder.make<ReshapeOp>(op.getType(), tile);
}

Value expandReshape(ReshapeOp op, ArrayRef<int64_t> fromShape, ArrayRef<int64_t> toShape,
                    unsigned threads) {
  TileBuilder builder(op);
  Sizes from = mergePowers(fromShape), to = mergePowers(toShape);
  if (from == to)
    return builder.make<ReshapeOp>(op.getType(), op.getSrc());

  int64_t outer = 1, inner = 1;
  for (; from.back() == to.back(); from.pop_back(), to.pop_back())
    inner *= padSize(from.back());
  for (; from[0] == to[0]; from.erase(from.begin()), to.erase(to.begin()))
    outer *= padSize(from[0]);
  auto takeOut = [](int64_t &one, int64_t &other) {
    int64_t common = lowestPower(one | other);
    one /= common;
    other /= common;
    return common;
  };
  if (llvm::isPowerOf2_64(from[0]) && llvm::isPowerOf2_64(to[0]))
    outer *= takeOut(from[0], to[0]);
  inner *= takeOut(from.back(), to.back());

  /// Reads `number` as digits in the bases `read`, and gives their value in the bases `written`.
  auto rebase = [&](Value number, ArrayRef<int64_t> read, ArrayRef<int64_t> written) {
    Value sum = builder.integer(number.getType(), 0);
    int64_t weight = 1;
    for (auto [base, other] : llvm::reverse(llvm::zip_equal(read, written))) {
      Value digit = builder.with<arith::RemUIOp>(number, base);
      sum = builder.make<arith::AddIOp>(sum, builder.with<arith::MulIOp>(digit, weight));
      number = builder.with<arith::DivUIOp>(number, base);
      weight *= other;
    }
    return sum;
  };
  Value tile =
      BlockPicker(builder, op.getSrc(), outer, inner).pick(paddedSize(to), threads, [&](Value at) {
        Value place = rebase(at, llvm::map_to_vector(to, padSize), to);
        return rebase(place, from, llvm::map_to_vector(from, padSize));
      });
  return builder.make<ReshapeOp>(op.getType(), tile);
}

} // namespace mlir::triton
