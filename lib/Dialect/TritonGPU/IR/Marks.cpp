// What each `ttg.` attribute holds, and which ops may carry it.

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {
namespace {

struct Form {
  StringLiteral description;
  bool (*accepts)(Attribute);
};

template <typename Attr>
bool is(Attribute value) {
  return isa<Attr>(value);
}

bool isCount(Attribute value) {
  auto number = dyn_cast<IntegerAttr>(value);
  return number && number.getType().isSignlessInteger() && !number.getValue().isNegative() &&
         number.getValue().isIntN(31);
}

bool isWarpCount(Attribute value) {
  return isCount(value) && cast<IntegerAttr>(value).getValue().isPowerOf2() &&
         cast<IntegerAttr>(value).getInt() <= kMaxWarps;
}

constexpr Form kFlag{"no value", is<UnitAttr>};
constexpr Form kCount{"an integer from 0 to 2^31 - 1", isCount};

template <typename... Ops>
bool on(Operation *op) {
  return isa<Ops...>(op);
}

bool anywhere(Operation *) { return true; }

struct Mark {
  StringLiteral name;
  Form form;
  bool (*suits)(Operation *);
};

constexpr Mark kMarks[] = {
    {kCapabilityAttr, kCount, on<ModuleOp>},
    {kNumWarpsAttr, {"a power of two up to 32", isWarpCount}, on<ModuleOp>},
    {kNumStagesAttr, kCount, on<ModuleOp>},
    {kKeepSubnormalsAttr, kFlag, on<ModuleOp>},
    {kSharedBytesAttr, kCount, on<ModuleOp>},
    {kRegistersAttr, kCount, on<ModuleOp>},
    {kSaveSharedAttr, kFlag, on<ModuleOp>},
    {kDescriptorParametersAttr, {"a list", is<ArrayAttr>}, on<ModuleOp>},
    {kTensorMapsAttr, kCount, on<ModuleOp>},
    {kScheduleHintsAttr, kFlag, on<ModuleOp>},
    {kAutoScheduleAttr, kFlag, on<ModuleOp>},
    {kWantsPairsAttr, kFlag, on<ModuleOp>},
    {kPlainLaunchAttr, kFlag, on<ModuleOp>},
    {kLimitsRegistersAttr, kFlag, on<ModuleOp>},
    {kConsumerRegistersAttr, kCount, on<ModuleOp>},
    {kPairedAttr, kFlag, on<ModuleOp>},
    {kInferredMapsAttr, {"a list", is<ArrayAttr>}, on<ModuleOp>},
    {kRemarksAttr, {"a list", is<ArrayAttr>}, on<ModuleOp>},
    {kProducerAttr, kFlag, on<scf::IfOp>},

    {kCheckedAttr, kFlag, on<arith::DivSIOp, arith::RemSIOp, AddPtrOp>},
    {kDoubtedAttr, kFlag, on<arith::DivSIOp, arith::RemSIOp, LoadOp, StoreOp, AsyncCopyOp>},
    {kRoundedAttr, kFlag, on<arith::MulFOp>},
    {kVectorAttr,
     {"an array of i32", is<DenseI32ArrayAttr>},
     on<LoadOp, StoreOp, AtomicRMWOp, AsyncCopyOp, AllocOp>},
    {kLoadOnceAttr, kFlag, on<LoadOp>},
    {kOffsetAttr, kCount, anywhere},

    {kUnitAttr, {"a #ttg.unit", is<DotUnitAttr>}, on<DotOp>},
    {kExtentsAttr,
     {"an array of i64", is<DenseI64ArrayAttr>},
     on<DotOp, WarpgroupDotOp, PrintOp, StoreOp>},
    {kChainedAttr, kFlag, on<DotOp>},
    {kPairedColumnsAttr, kFlag, on<DotOp>},
    {kTakesTurnAttr, kFlag, on<WarpgroupDotOp>},
    {kPassesTurnAttr, kFlag, on<WarpgroupDotOp>},

    {kUniformAttr, kFlag, anywhere},
    {kRoleAttr, kFlag, anywhere},
    {kPureCallAttr, kFlag, anywhere},
    {kUserCodeAttr, kFlag, anywhere},
};

} // namespace

LogicalResult TritonGPUDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  const Mark *mark = llvm::find_if(kMarks, [&](const Mark &each) { return each.name == name; });
  // Upstream's modules carry options that mean nothing here.
  if (mark == std::end(kMarks))
    return isa<ModuleOp>(op) ? success()
                             : op->emitOpError() << "has the unknown attribute " << name;
  if (!mark->suits(op))
    return op->emitOpError() << "cannot carry " << name;
  if (!mark->form.accepts(attribute.getValue()))
    return op->emitOpError() << "needs " << mark->form.description << " for " << name;
  return success();
}

} // namespace mlir::triton::gpu
