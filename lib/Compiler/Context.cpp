#include "triton/Compiler/Context.h"

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

#include <mutex>

namespace mlir::triton {
namespace {

/// A context never frees its types, attributes and locations, so it retires after this many uses.
constexpr int kUsesPerContext = 64;

struct IdleContext {
  MLIRContext *context;
  int uses;
};

struct ContextPool {
  std::mutex mutex;
  std::vector<IdleContext> idle;
};

ContextPool &getPool() {
  // Never destroyed: Python may let a context go after static destructors have run.
  static auto *pool = new ContextPool;
  return *pool;
}

IdleContext takeContext() {
  ContextPool &pool = getPool();
  if (std::scoped_lock lock(pool.mutex); !pool.idle.empty()) {
    IdleContext taken = pool.idle.back();
    pool.idle.pop_back();
    return taken;
  }
  DialectRegistry registry;
  registerDialects(registry);
  auto *context = new MLIRContext(registry, MLIRContext::Threading::DISABLED);
  context->loadAllAvailableDialects();
  context->printOpOnDiagnostic(false);
  return {context, 0};
}

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<TritonDialect, gpu::TritonGPUDialect, cf::ControlFlowDialect,
                  mlir::gpu::GPUDialect, LLVM::LLVMDialect, NVVM::NVVMDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

std::shared_ptr<MLIRContext> acquireContext() {
  IdleContext taken = takeContext();
  return {taken.context, [uses = taken.uses + 1](MLIRContext *context) {
            if (uses == kUsesPerContext) {
              delete context;
              return;
            }
            std::scoped_lock lock(getPool().mutex);
            getPool().idle.push_back({context, uses});
          }};
}

} // namespace mlir::triton
