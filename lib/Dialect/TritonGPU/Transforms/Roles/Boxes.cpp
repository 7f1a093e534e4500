// One map serves every box with the same row stride, wherever it lies. Its two inner dimensions are
// the tile's own, and two outer ones add any multiple of 16 bytes. To read only `n` of `N` rows, a
// copy starts at row `N - n` of a place that many rows earlier, so that the rest is out of bounds.

#include "Boxes.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kUnitBits = 4, kShiftBits = 30;
constexpr unsigned kDeepest = 24;

/// For each axis of `op`'s result, the axis of its one operand that it runs along, or -1.
SmallVector<int> getSourceAxes(Operation *op) {
  Shape source = getShape(op->getOperand(0).getType());
  SmallVector<int> axes(getShape(op->getResult(0).getType()).size(), -1);
  for (auto [axis, from] : llvm::enumerate(axes))
    if (auto trans = dyn_cast<TransOp>(op))
      from = trans.getOrder()[axis];
    else if (auto expand = dyn_cast<ExpandDimsOp>(op))
      from = axis == expand.getAxis() ? -1 : int(axis) - (axis > expand.getAxis());
    else if (!source.empty() && source[axis] > 1)
      from = int(axis);
  return axes;
}

bool movesAxes(Operation *op) { return op && getSourceMap(op) && !isa<ReshapeOp>(op); }

/// What `tile` repeats, with the axis of `tile` that each of its own runs along.
std::pair<Value, SmallVector<int>> findRepeated(Value tile) {
  SmallVector<int> axes = llvm::to_vector(llvm::seq<int>(int(getShape(tile.getType()).size())));
  while (movesAxes(tile.getDefiningOp())) {
    Operation *op = tile.getDefiningOp();
    tile = op->getOperand(0);
    SmallVector<int> inner(getShape(tile.getType()).size(), -1);
    for (auto [from, axis] : llvm::zip(getSourceAxes(op), axes))
      if (from >= 0)
        inner[from] = axis;
    axes = inner;
  }
  return {tile, axes};
}

/// An `index % limit` along `axis`.
struct Wrap {
  int axis;
  Value index, limit;
};

/// A tile whose element `(i, j)` is `first + i * strides[0] + j * strides[1]`, but for its wraps.
struct Affine {
  Value first;
  SmallVector<Stride, 2> strides;
  /// Each with the number of positions before it.
  SmallVector<std::pair<Wrap, Value>, 1> wraps = {};
  bool isUniform() const {
    return llvm::all_of(strides, [](const Stride &stride) { return stride.factor == 0; });
  }
};

Stride asStride(Value scalar, unsigned depth = 0) {
  if (APInt known; matchPattern(scalar, m_ConstantInt(&known)))
    return {known.getSExtValue()};
  if (auto widening = scalar.getDefiningOp<arith::ExtSIOp>())
    return asStride(widening.getIn(), depth);
  auto product = scalar.getDefiningOp<arith::MulIOp>();
  if (!product || depth == 3)
    return {1, {scalar}};
  Stride left = asStride(product.getLhs(), depth + 1),
         right = asStride(product.getRhs(), depth + 1);
  left.factor = int64_t(uint64_t(left.factor) * right.factor);
  left.scalars.append(right.scalars);
  return left;
}

class BoxFinder {
public:
  BoxFinder(LoadOp load, const AxisAnalysis &axes) : builder(load.getLoc(), load), axes(axes) {}

  std::optional<Affine> decompose(Value tile, unsigned depth = 0);
  /// Narrows `extents` to what `mask`, whose axes run along `along`, keeps.
  bool addMask(Value mask, ArrayRef<int> along, unsigned depth = 0);
  void narrow(int axis, Value extent) {
    extents[axis] =
        extents[axis] ? builder.createOrFold<arith::MinSIOp>(extents[axis], extent) : extent;
  }

  std::array<Value, 2> extents;

private:
  Value wide(Value value) {
    Type type = builder.getI64Type();
    return value.getType() == type ? value : builder.createOrFold<arith::ExtSIOp>(type, value);
  }
  bool isIndex(Value tile) const { return axes[tile].isIndex || axes[tile].isNonNegative(); }
  std::optional<Affine> combine(Operation *op, SmallVectorImpl<Affine> &parts);
  bool addComparison(arith::CmpIOp test, ArrayRef<int> along);

  ImplicitLocOpBuilder builder;
  const AxisAnalysis &axes;
  unsigned budget = 512;
};

/// The one axis along which `value` counts up by one.
std::optional<int> findCountingAxis(const Affine &value) {
  const auto *counting = llvm::find_if(value.strides, [](const Stride &s) { return s.is(1); });
  bool isAlone = llvm::count_if(value.strides, [](const Stride &s) { return s.factor; }) == 1;
  if (counting == value.strides.end() || !isAlone || !value.wraps.empty())
    return std::nullopt;
  return counting - value.strides.begin();
}

std::optional<Affine> BoxFinder::combine(Operation *op, SmallVectorImpl<Affine> &parts) {
  Affine result = parts[0];
  if (isa<arith::RemSIOp>(op) && !parts[0].isUniform()) {
    std::optional<int> axis = findCountingAxis(result);
    if (!axis || !parts[1].isUniform() || !isIndex(op->getOperand(0)))
      return std::nullopt;
    result.wraps.emplace_back(
        Wrap{*axis, findRepeated(op->getOperand(0)).first, findRepeated(op->getOperand(1)).first},
        builder.createOrFold<arith::SubIOp>(wide(parts[1].first), wide(result.first)));
    return result;
  }
  if (isa<arith::AddIOp, AddPtrOp>(op)) {
    for (auto [sum, term] : llvm::zip(result.strides, parts[1].strides)) {
      if (sum.factor && term.factor && sum.scalars != term.scalars)
        return std::nullopt;
      sum = {int64_t(uint64_t(sum.factor) + term.factor), sum.factor ? sum.scalars : term.scalars};
    }
  } else if (isa<arith::MulIOp>(op) && llvm::any_of(parts, std::mem_fn(&Affine::isUniform))) {
    bool isSwapped = parts[0].isUniform();
    result.strides = parts[isSwapped].strides;
    Stride scale = asStride(parts[!isSwapped].first);
    for (Stride &stride : result.strides)
      if ((stride.factor = int64_t(uint64_t(stride.factor) * scale.factor)))
        stride.scalars.append(scale.scalars);
  } else if (!isa<arith::ExtSIOp>(op) &&
             !llvm::all_of(ArrayRef(parts).drop_front(isa<arith::SubIOp>(op)),
                           std::mem_fn(&Affine::isUniform))) {
    return std::nullopt;
  }
  for (const Affine &part : llvm::drop_begin(parts))
    result.wraps.append(part.wraps);
  Operation *scalar = builder.cloneWithoutRegions(*op);
  scalar->setOperands(llvm::map_to_vector(parts, [](const Affine &part) { return part.first; }));
  scalar->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  scalar->getResult(0).setType(getElementTypeOrSelf(op->getResult(0)));
  result.first = scalar->getResult(0);
  return result;
}

std::optional<Affine> BoxFinder::decompose(Value tile, unsigned depth) {
  size_t rank = getShape(tile.getType()).size();
  Operation *op = tile.getDefiningOp();
  if (rank == 0)
    return Affine{tile, {}};
  if (!op || depth == kDeepest || budget == 0)
    return std::nullopt;
  --budget;
  if (SplatElementsAttr constant; matchPattern(tile, m_Constant(&constant)))
    return Affine{arith::ConstantOp::create(builder, constant.getSplatValue<TypedAttr>()),
                  SmallVector<Stride, 2>(rank)};
  if (auto range = dyn_cast<MakeRangeOp>(op))
    return Affine{arith::ConstantOp::create(builder, range.getStartAttr()), {{1}}};
  if (!movesAxes(op) && !isIndexArithmetic(op))
    return std::nullopt;
  SmallVector<Affine, 2> parts;
  for (Value operand : op->getOperands()) {
    std::optional<Affine> part = decompose(operand, depth + 1);
    if (!part || (!movesAxes(op) && part->strides.size() != rank))
      return std::nullopt;
    parts.push_back(std::move(*part));
  }
  if (!movesAxes(op))
    return combine(op, parts);

  SmallVector<int> sources = getSourceAxes(op);
  Affine result{parts[0].first, {}, parts[0].wraps};
  for (int from : sources)
    result.strides.push_back(from < 0 ? Stride() : parts[0].strides[from]);
  for (auto &[wrap, count] : result.wraps)
    if ((wrap.axis = int(llvm::find(sources, wrap.axis) - sources.begin())) == int(rank))
      return std::nullopt;
  return result;
}

bool BoxFinder::addComparison(arith::CmpIOp test, ArrayRef<int> along) {
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate order = test.getPredicate();
  if (!llvm::is_contained({slt, sle, sgt, sge}, order))
    return false;
  bool isBelow = order == slt || order == sle, mayBeEqual = order == sle || order == sge;
  Value small = test->getOperand(!isBelow), large = test->getOperand(isBelow);
  if (mayBeEqual && matchPattern(small, m_Zero()) && isIndex(large))
    return true;
  std::optional<Affine> index = decompose(small), limit = decompose(large);
  std::optional<int> axis = index ? findCountingAxis(*index) : std::nullopt;
  if (!axis || !limit || !limit->isUniform() || along[*axis] < 0)
    return false;
  Value room = builder.createOrFold<arith::SubIOp>(wide(limit->first), wide(index->first));
  narrow(along[*axis], builder.createOrFold<arith::AddIOp>(
                           room, arith::ConstantIntOp::create(builder, mayBeEqual, 64)));
  return true;
}

bool BoxFinder::addMask(Value mask, ArrayRef<int> along, unsigned depth) {
  auto [source, repeated] = findRepeated(mask);
  for (int &axis : repeated)
    axis = axis < 0 ? axis : along[axis];
  if (auto both = source.getDefiningOp<arith::AndIOp>(); both && !repeated.empty() && depth < 6)
    return addMask(both.getLhs(), repeated, depth + 1) &&
           addMask(both.getRhs(), repeated, depth + 1);
  if (std::optional<Affine> flag = decompose(source); flag && flag->isUniform()) {
    narrow(0, builder.createOrFold<arith::SelectOp>(
                  flag->first, arith::ConstantIntOp::create(builder, kMaxTileElements, 64),
                  arith::ConstantIntOp::create(builder, 0, 64)));
    return true;
  }
  auto test = source.getDefiningOp<arith::CmpIOp>();
  return test && addComparison(test, repeated);
}

/// Whether `mask` turns off the positions along `axis` that `wrap` has wrapped.
bool masksOut(Value mask, int axis, const Wrap &wrap, unsigned depth = 0) {
  auto [source, axes] = findRepeated(mask);
  int inner = int(llvm::find(axes, axis) - axes.begin());
  if (auto both = source.getDefiningOp<arith::AndIOp>(); both && depth < 6)
    return masksOut(both.getLhs(), inner, wrap, depth + 1) ||
           masksOut(both.getRhs(), inner, wrap, depth + 1);
  auto test = source.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt)
    return false;
  auto [index, indexAxes] = findRepeated(test.getLhs());
  Value limit = findRepeated(test.getRhs()).first;
  APInt one, other;
  bool isSameLimit = limit == wrap.limit || (matchPattern(limit, m_ConstantInt(&one)) &&
                                             matchPattern(wrap.limit, m_ConstantInt(&other)) &&
                                             one.getSExtValue() == other.getSExtValue());
  return index == wrap.index && indexAxes == ArrayRef(inner) && isSameLimit;
}

/// Whether the wrapped positions of `tile` reach nothing but stores that leave them out.
bool reachesOnlyMaskedStores(Value tile, const Wrap &wrap) {
  llvm::SetVector<std::pair<Value, int>> reached;
  reached.insert({tile, wrap.axis});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, axis] = reached[next];
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      auto store = dyn_cast<StoreOp>(user);
      if (SmallVector<Value, 2> joined = getJoinedValues(use); !joined.empty()) {
        for (Value each : joined)
          reached.insert({each, axis});
      } else if (isa<DotOp>(user)
                     ? use.getOperandNumber() == 2 || int(use.getOperandNumber()) == axis
                     : isPlainElementwise(user) && isSpeculatable(user)) {
        reached.insert({user->getResult(0), axis});
      } else if (isa<TransOp>(user) && getShape(value.getType()).size() == 2) {
        reached.insert({user->getResult(0), getSourceAxes(user)[axis]});
      } else if (!store || use.getOperandNumber() != 1 || !store.getMask() ||
                 !masksOut(store.getMask(), axis, wrap)) {
        return false;
      }
    }
  }
  return true;
}

/// The kernel's map for boxes of `block`.
Value getMap(FuncOp function, RankedTensorType block, const Box &box) {
  Builder builder(function);
  SmallVector<int64_t> recipe{box.rowStride.factor * getElementBytes(block),
                              box.base.getArgNumber()};
  for (Value scalar : box.rowStride.scalars)
    recipe.push_back(cast<BlockArgument>(scalar).getArgNumber());
  auto type = TensorMapType::get(builder.getContext(), block);
  Attribute entry =
      builder.getArrayAttr({TypeAttr::get(type), builder.getDenseI64ArrayAttr(recipe)});
  Operation *module = function->getParentOp();
  SmallVector<Attribute> maps;
  if (auto known = module->getAttrOfType<ArrayAttr>(kInferredMapsAttr))
    llvm::append_range(maps, known);
  if (const auto *found = llvm::find(maps, entry); found != maps.end())
    return function.getArgument(function.getNumArguments() - (maps.end() - found));
  maps.push_back(entry);
  module->setAttr(kInferredMapsAttr, builder.getArrayAttr(maps));
  Value map = function.front().addArgument(type, function.getLoc());
  cast<FunctionOpInterface>(*function).setType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  return map;
}

} // namespace

std::optional<Box> findBox(LoadOp load, const AxisAnalysis &axes, const PointerRoots &roots) {
  constexpr int64_t kLongestStride = int64_t(1) << 32;
  Shape shape = getShape(load.getType());
  Value other = load.getOther();
  auto function = load->getParentOfType<FuncOp>();
  PointerRoots::Set root = roots.of(load.getPtr());
  if (shape.size() != 2 || load.getIsVolatile() ||
      (other && !matchPattern(other, m_Zero()) && !matchPattern(other, m_PosZeroFloat())) ||
      getElementTypeOrSelf(load.getType()).isInteger(1) ||
      !getElementTypeOrSelf(load.getType()).isIntOrFloat() || root.count() != 1 ||
      root.anyCommon(roots.writtenIn(function)))
    return std::nullopt;
  // A full vector shows that rows start, and masks end, at multiples of 16 bytes.
  GlobalAccess access = *GlobalAccess::of(load);
  BitList vector = axes.getVectorBits(access);
  const auto *base = llvm::find_if(function.getArguments(), [&](BlockArgument argument) {
    return isa<PointerType>(argument.getType()) && roots.of(argument) == root &&
           axes[argument].alignBits >= kUnitBits;
  });
  BoxFinder finder(load, axes);
  std::optional<Affine> pointers = finder.decompose(load.getPtr());
  if ((access.elementBytes() << vector.size()) != kVectorBytes || !pointers ||
      base == function.getArguments().end() ||
      (load.getMask() && !finder.addMask(load.getMask(), {0, 1})))
    return std::nullopt;

  unsigned inner = pointers->strides[1].is(1);
  Stride rows = pointers->strides[1 - inner];
  auto isArgument = [&](Value scalar) {
    return isa<BlockArgument>(scalar) && scalar.getParentBlock() == &function.front() &&
           getElementBitWidth(scalar.getType()) >= 32;
  };
  if (!pointers->strides[inner].is(1) || (unionOf(vector) & ~axisBits(shape, inner)) ||
      rows.factor <= 0 || rows.factor > kLongestStride || !llvm::all_of(rows.scalars, isArgument))
    return std::nullopt;
  for (auto &[wrap, count] : pointers->wraps) {
    if (!reachesOnlyMaskedStores(load, wrap))
      return std::nullopt;
    finder.narrow(wrap.axis, count);
  }
  return Box{inner, *base, pointers->first, rows, finder.extents};
}

TensorLoadOp loadAsTensor(LoadOp load, const Box &box) {
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  Type wide = builder.getI64Type();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, value, 64);
  };
  auto times = [&](Value left, Value right) -> Value {
    if (right.getType() != wide)
      right = builder.createOrFold<arith::ExtSIOp>(wide, right);
    return builder.createOrFold<arith::MulIOp>(left, right);
  };
  Shape shape = getShape(load.getType());
  int64_t bytes = getElementBytes(load.getType());
  Value rowBytes = constant(box.rowStride.factor * bytes);
  for (Value scalar : box.rowStride.scalars)
    rowBytes = times(rowBytes, scalar);

  Value shift = arith::SubIOp::create(builder, PtrToIntOp::create(builder, wide, box.first),
                                      PtrToIntOp::create(builder, wide, box.base));
  SmallVector<Value> coordinates(2);
  for (unsigned axis : {1 - box.inner, box.inner}) {
    Value skipped = constant(0);
    if (Value extent = box.extents[axis]) {
      Value size = constant(shape[axis]);
      extent = builder.createOrFold<arith::MaxSIOp>(extent, skipped);
      skipped = builder.createOrFold<arith::SubIOp>(
          size, builder.createOrFold<arith::MinSIOp>(extent, size));
    }
    coordinates.push_back(skipped);
    shift = builder.createOrFold<arith::SubIOp>(
        shift, times(skipped, axis == box.inner ? constant(bytes) : rowBytes));
  }
  // Addresses wrap, so a place before the base is one far behind it.
  coordinates[0] = arith::ShRUIOp::create(builder, shift, constant(kUnitBits + kShiftBits));
  coordinates[1] =
      arith::AndIOp::create(builder, arith::ShRUIOp::create(builder, shift, constant(kUnitBits)),
                            constant(lowBits(kShiftBits)));
  for (Value &coordinate : coordinates)
    coordinate = builder.createOrFold<arith::TruncIOp>(builder.getI32Type(), coordinate);

  auto tile = cast<RankedTensorType>(load.getType());
  RankedTensorType block = tile.clone({1, 1, shape[1 - box.inner], shape[box.inner]});
  auto copy = TensorLoadOp::create(
      builder, block, getMap(load->getParentOfType<FuncOp>(), block, box), coordinates);
  Value rows = ReshapeOp::create(builder, tile.clone(block.getShape().take_back(2)), copy);
  load.replaceAllUsesWith(box.inner ? rows : TransOp::create(builder, rows, ArrayRef{1, 0}));
  load.erase();
  return copy;
}

} // namespace mlir::triton::gpu
