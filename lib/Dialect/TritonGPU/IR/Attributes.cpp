// The text form of layouts, and the matrices that their shorthands stand for.

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

bool arePowersOfTwo(ArrayRef<int64_t> extents) {
  return llvm::all_of(extents, [](int64_t extent) {
    return extent > 0 && extent <= kMaxTileElements && llvm::isPowerOf2_64(extent);
  });
}

bool isTileShape(ArrayRef<int64_t> shape) {
  return arePowersOfTwo(shape) && tileBitsOf(shape) <= log2Exact(kMaxTileElements);
}

ParseResult parseColumn(AsmParser &parser, ArrayRef<int64_t> shape, BitList &columns) {
  SmallVector<int64_t> coordinates;
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseInteger(coordinates.emplace_back());
      }))
    return failure();
  if (coordinates.size() != shape.size())
    return parser.emitError(start, "expected one coordinate for each dimension");
  Bits column = 0;
  for (auto [axis, coordinate] : llvm::enumerate(coordinates)) {
    if (coordinate < 0 || coordinate >= shape[axis])
      return parser.emitError(start, "coordinate lies outside the tile");
    column |= depositBits(coordinate, axisBits(shape, axis));
  }
  columns.push_back(column);
  return success();
}

void printColumns(AsmPrinter &printer, ArrayRef<int64_t> shape, ArrayRef<Bits> columns) {
  printer << '[';
  llvm::interleaveComma(columns, printer, [&](Bits column) {
    printer << '[';
    llvm::interleaveComma(llvm::seq<unsigned>(shape.size()), printer, [&](unsigned axis) {
      printer << extractBits(column, axisBits(shape, axis));
    });
    printer << ']';
  });
  printer << ']';
}

Layout resolveBlocked(BlockedAttr blocked, ArrayRef<int64_t> shape) {
  SmallVector<int64_t> covered(blocked.getSizePerThread());
  BitList columns;
  for (ArrayRef<int64_t> counts : {blocked.getThreadsPerWarp(), blocked.getWarpsPerCTA()})
    for (int64_t axis : blocked.getOrder())
      for (int64_t count = counts[axis]; count > 1; count /= 2, covered[axis] *= 2)
        columns.push_back(
            covered[axis] < shape[axis] ? depositBits(covered[axis], axisBits(shape, axis)) : 0);
  return {tileBitsOf(shape), BitMatrix(columns)};
}

std::optional<Layout> resolve(Attribute encoding, ArrayRef<int64_t> shape) {
  if (auto matrix = dyn_cast_or_null<LayoutAttr>(encoding); matrix && matrix.getShape() == shape)
    return Layout(tileBitsOf(shape), BitMatrix(matrix.getThreads()));
  if (auto blocked = dyn_cast_or_null<BlockedAttr>(encoding);
      blocked && blocked.getOrder().size() == shape.size())
    return resolveBlocked(blocked, shape);
  if (auto slice = dyn_cast_or_null<SliceAttr>(encoding); slice && slice.getDim() <= shape.size()) {
    SmallVector<int64_t> whole(shape);
    whole.insert(whole.begin() + slice.getDim(), 1);
    return resolve(slice.getParent(), whole);
  }
  return std::nullopt;
}

} // namespace

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false, /*withTrailingX=*/false))
    return {};
  if (!isTileShape(shape)) {
    parser.emitError(start, "expected the shape of a tile");
    return {};
  }
  BitList columns;
  auto parseGroup = [&](StringRef name) {
    return parser.parseComma() || parser.parseKeyword(name) || parser.parseEqual() ||
           parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                          [&] { return parseColumn(parser, shape, columns); });
  };
  if (parseGroup("lane"))
    return {};
  if (columns.size() != kLaneBits) {
    parser.emitError(start, "expected five lane bits");
    return {};
  }
  if (parseGroup("warp") || parser.parseGreater())
    return {};
  return getChecked([&] { return parser.emitError(start); }, parser.getContext(), ArrayRef(shape),
                    ArrayRef(columns));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << ", lane = ";
  printColumns(printer, getShape(), getThreads().take_front(kLaneBits));
  printer << ", warp = ";
  printColumns(printer, getShape(), getThreads().drop_front(kLaneBits));
  printer << '>';
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, ArrayRef<uint32_t> threads) {
  if (threads.size() > 2 * kLaneBits || !Layout(tileBitsOf(shape), BitMatrix(threads)).isValid())
    return emitError() << "each of at most ten thread bits must select its own tile bit, or none";
  return success();
}

LogicalResult BlockedAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                  ArrayRef<int64_t> sizePerThread, ArrayRef<int64_t> threadsPerWarp,
                                  ArrayRef<int64_t> warpsPerCTA, ArrayRef<int64_t> order) {
  for (ArrayRef<int64_t> extents : {sizePerThread, threadsPerWarp, warpsPerCTA})
    if (extents.size() != order.size() || !arePowersOfTwo(extents))
      return emitError() << "expected a power of two for each dimension";
  if (!std::ranges::is_permutation(order, llvm::to_vector(llvm::seq<int64_t>(order.size()))))
    return emitError() << "the order must name each dimension once";
  if (tileBitsOf(threadsPerWarp) != kLaneBits || tileBitsOf(warpsPerCTA) > kLaneBits)
    return emitError() << "expected 32 threads in a warp and at most 32 warps";
  return success();
}

std::optional<Layout> findLayout(RankedTensorType type) {
  return resolve(type.getEncoding(), type.getShape());
}

Layout getLayout(Value value) {
  if (auto tile = dyn_cast<RankedTensorType>(value.getType()))
    return findLayout(tile).value();
  return Layout::replicated(0, Launch(value.getParentBlock()->getParentOp()).warpBits());
}

RankedTensorType withLayout(Type tile, const Layout &layout) {
  auto type = cast<RankedTensorType>(tile);
  return type.cloneWithEncoding(
      LayoutAttr::get(type.getContext(), type.getShape(), layout.threads().getColumns()));
}

} // namespace mlir::triton::gpu
