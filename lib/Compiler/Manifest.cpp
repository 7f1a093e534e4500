#include "triton/Compiler/Manifest.h"

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::triton {
namespace {

std::string spell(Type type) {
  if (auto pointer = dyn_cast<PointerType>(type))
    return "*" + spell(pointer.getPointeeType());
  if (auto descriptor = dyn_cast<TensorDescType>(type)) {
    RankedTensorType block = descriptor.getBlockType();
    return llvm::formatv("tensordesc<{0}[{1}]>", spell(block.getElementType()),
                         llvm::make_range(block.getShape().begin(), block.getShape().end()));
  }
  if (isa<Float8E4M3FNType, Float8E5M2Type>(type))
    return isa<Float8E5M2Type>(type) ? "fp8e5" : "fp8e4nv";
  if (type.isF16() || type.isF32() || type.isF64())
    return "fp" + std::to_string(type.getIntOrFloatBitWidth());
  if (auto integer = dyn_cast<IntegerType>(type))
    return (integer.isUnsigned() ? "u" : "i") + std::to_string(integer.getWidth());
  return llvm::formatv("{0}", type);
}

/// The types of each argument: one, or a descriptor's with those of its sizes and strides.
SmallVector<ArrayRef<Type>> groupArguments(FuncOp kernel) {
  Builder builder(kernel);
  SmallVector<ArrayRef<Type>> groups;
  for (ArrayRef<Type> rest = kernel.getArgumentTypes(); !rest.empty();) {
    SmallVector<Type> whole{rest.front()};
    if (auto descriptor = dyn_cast<TensorDescType>(rest.front()))
      for (Type index : {builder.getI32Type(), builder.getI64Type()})
        whole.append(descriptor.getBlockType().getRank(), index);
    groups.push_back(
        rest.take_front(rest.take_front(whole.size()) == ArrayRef(whole) ? whole.size() : 1));
    rest = rest.drop_front(groups.back().size());
  }
  return groups;
}

std::optional<TensorMapEncoding> getEncoding(Attribute chosen) {
  auto attribute = dyn_cast<TypeAttr>(chosen);
  if (!attribute)
    return std::nullopt;
  auto type = cast<gpu::TensorMapType>(attribute.getValue());
  nereid::BoxLayout layout = gpu::getBoxLayout(type);
  return TensorMapEncoding{layout.swizzleMode(),
                           layout.elementBytes,
                           gpu::getTensorMapElementType(type.getBlock().getElementType()),
                           {layout.box.begin(), layout.box.end()}};
}

} // namespace

std::vector<std::string> getSignature(FuncOp kernel) {
  std::vector<std::string> signature;
  for (ArrayRef<Type> types : groupArguments(kernel))
    signature.push_back(spell(types.front()));
  return signature;
}

std::vector<Parameter> getManifest(FuncOp kernel, ModuleOp lowered) {
  auto entry = lowered.lookupSymbol<LLVM::LLVMFuncOp>(kernel.getName());
  auto maps = lowered->getAttrOfType<ArrayAttr>(kDescriptorParametersAttr);
  std::vector<Parameter> parameters;
  unsigned argument = 0;
  unsigned numDescriptors = 0;
  auto addAxes = [&](unsigned rank, const char *sizeType) {
    for (auto [field, type] : {std::pair{"shape", sizeType}, std::pair{"strides", "i64"}})
      for (unsigned axis : llvm::seq(rank))
        parameters.push_back({argument, field, type, axis});
  };
  for (ArrayRef<Type> types : groupArguments(kernel)) {
    auto descriptor = dyn_cast<TensorDescType>(types.front());
    if (!descriptor) {
      parameters.push_back({argument, "value", spell(types.front())});
    } else if (entry.getArgAttr(parameters.size(), LLVM::LLVMDialect::getByValAttrName())) {
      parameters.push_back({argument, "map", "tensormap", 0, getEncoding(maps[numDescriptors])});
    } else {
      RankedTensorType block = descriptor.getBlockType();
      parameters.push_back({argument, "base", "*" + spell(block.getElementType())});
      addAxes(block.getRank(), "i64");
      parameters.push_back({argument, "padding", "u1"});
    }
    addAxes(types.size() / 2, "i32");
    numDescriptors += descriptor != nullptr;
    ++argument;
  }
  if (unsigned made = gpu::countMadeTensorMaps(lowered))
    parameters.push_back({.argument = argument,
                          .field = "scratch",
                          .type = "*i8",
                          .bytes = int64_t(made) * gpu::kTensorMapBytes,
                          .alignment = gpu::kTensorMapBytes});
  if (auto inferred = lowered->getAttrOfType<ArrayAttr>(kInferredMapsAttr))
    for (auto map : inferred.getAsRange<ArrayAttr>()) {
      auto type = cast<gpu::TensorMapType>(cast<TypeAttr>(map[0]).getValue());
      ArrayRef<int64_t> recipe = cast<DenseI64ArrayAttr>(map[1]);
      parameters.push_back({.argument = unsigned(recipe[1]),
                            .field = "inferred",
                            .type = "tensormap",
                            .encoding = getEncoding(map[0]),
                            .bytes = recipe[0],
                            .factors = recipe.drop_front(2).vec(),
                            .shape = type.getBlock().getShape().take_back(2).vec()});
    }
  if (parameters.size() != entry.getNumArguments())
    throw std::logic_error("the manifest does not list the kernel's parameters");
  return parameters;
}

} // namespace mlir::triton
