// Where the GPU has tensor maps, a descriptor parameter is always one, as PyTorch's C++ wrapper
// passes nothing else. A descriptor that was lowered to pointers reads its fields out of the map.

#include "Parameters.h"

#include "Lowering.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

namespace mlir::triton::gpu {
namespace {

// Where the code from `ptxas` for `tensormap.replace` puts these, on every GPU. A test checks it.
constexpr int64_t kAddressOffset = 0;
constexpr int64_t kFillOffset = 8;
constexpr int64_t kNanFill = 1 << 15;
/// Each size less one, from the innermost.
constexpr int64_t kSizesOffset = 32;

/// The rank of the descriptor whose fields start at argument `index`, or 0 if they are in no map.
unsigned getRankInMap(FuncOp function, unsigned index) {
  auto rank = function.getArgAttrOfType<IntegerAttr>(index, kInTensorMapAttr);
  return rank ? rank.getValue().getLimitedValue(function.getNumArguments()) : 0;
}

/// A base, sizes, strides and a flag for NaN padding.
unsigned countFields(unsigned rank) { return 2 * rank + 2; }

/// The argument that starts each parameter.
SmallVector<BlockArgument> getLeadingArguments(FuncOp function) {
  SmallVector<BlockArgument> leading;
  for (unsigned index = 0; index < function.getNumArguments();) {
    leading.push_back(function.getArgument(index));
    unsigned rank = getRankInMap(function, index);
    index += rank ? countFields(rank) : 1;
  }
  return leading;
}

} // namespace

LogicalResult checkParameters(FuncOp function) {
  Builder builder(function);
  for (unsigned index : llvm::seq(function.getNumArguments())) {
    unsigned rank = getRankInMap(function, index);
    if (rank == 0)
      continue;
    SmallVector<Type> following(2 * size_t(rank), builder.getI64Type());
    following.push_back(builder.getI1Type());
    following.append(rank, builder.getI32Type());
    following.append(rank, builder.getI64Type());
    ArrayRef<Type> types = function.getArgumentTypes().drop_front(index);
    if (!isa<PointerType>(types.front()) ||
        types.drop_front().take_front(following.size()) != ArrayRef(following) ||
        llvm::any_of(llvm::seq<unsigned>(1, following.size() + 1),
                     [&](unsigned later) { return getRankInMap(function, index + later); }))
      return emitUserError(function.getLoc())
             << "a descriptor parameter must be followed by its i32 sizes and its i64 strides";
  }
  return success();
}

LLVM::LLVMFuncOp declareKernel(FuncOp function) {
  OpBuilder builder(function);
  Launch launch(function);
  SmallVector<BlockArgument> leading = getLeadingArguments(function);
  auto isMap = [&](BlockArgument argument) {
    return isa<TensorMapType>(argument.getType()) ||
           getRankInMap(function, argument.getArgNumber()) > 0;
  };
  auto type =
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder.getContext()),
                                  llvm::map_to_vector(leading, [&](BlockArgument argument) -> Type {
                                    return isMap(argument)
                                               ? LLVM::LLVMPointerType::get(builder.getContext())
                                               : convertElementType(argument.getType());
                                  }));
  auto kernel = LLVM::LLVMFuncOp::create(builder, function.getLoc(), function.getName(), type);
  kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), builder.getUnitAttr());
  kernel->setAttr(
      NVVM::NVVMDialect::getReqntidAttrName(),
      builder.getDenseI32ArrayAttr(int32_t(launch.launchedWarps() * nereid::kWarpSize)));
  if (launch.consumerRegisters)
    kernel->setAttr(NVVM::NVVMDialect::getMaxnregAttrName(),
                    builder.getI32IntegerAttr(int32_t(getStartingRegisters(launch))));
  if (function->getParentOp()->hasAttr(kPairedAttr))
    kernel->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                    builder.getDenseI32ArrayAttr({2, 1, 1}));
  for (auto [index, argument] : llvm::enumerate(leading)) {
    if (!isMap(argument))
      continue;
    // A tensor map is passed by value, and used where it lies.
    kernel.setArgAttr(
        index, LLVM::LLVMDialect::getByValAttrName(),
        TypeAttr::get(LLVM::LLVMArrayType::get(builder.getI8Type(), kTensorMapBytes)));
    kernel.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(), builder.getI32IntegerAttr(64));
    kernel.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(), builder.getUnitAttr());
  }
  kernel.addEntryBlock(builder);
  return kernel;
}

Registers readParameters(Emitter &emit, FuncOp function) {
  Registers values;
  for (auto [index, argument] : llvm::enumerate(getLeadingArguments(function))) {
    Value parameter = emit.kernel.getArgument(index);
    unsigned rank = getRankInMap(function, argument.getArgNumber());
    if (rank == 0) {
      values.push_back(parameter);
      continue;
    }
    auto read = [&](Type type, int64_t offset) -> Value {
      return LLVM::LoadOp::create(emit, type, emit.advance(parameter, emit.i32(offset), 1));
    };
    values.push_back(read(convertElementType(argument.getType()), kAddressOffset));
    // The sizes that follow the map will not do, as PyTorch passes the block's there.
    for (int64_t inner : llvm::reverse(llvm::seq(rank))) {
      Value size = emit.add(read(emit.getI32Type(), kSizesOffset + 4 * inner), emit.i32(1));
      values.push_back(emit.resize(size, emit.getI64Type(), /*isSigned=*/false));
    }
    llvm::append_range(values, emit.kernel.getArguments().slice(index + 1 + rank, rank));
    Value fill = emit.bitAnd(read(emit.getI32Type(), kFillOffset), emit.i32(kNanFill));
    values.push_back(emit.icmp(LLVM::ICmpPredicate::ne, fill, emit.i32(0)));
  }
  return values;
}

} // namespace mlir::triton::gpu
