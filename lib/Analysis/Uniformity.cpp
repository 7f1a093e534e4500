// The proof runs backward from the barriers, so it sees only the few ops that decide branches.
//
//   A block is uniform if the branches that it is control-dependent on are.
//   A branch is uniform if its block and its condition are.
//   A result is uniform if its op is pure, and its block and operands are uniform.
//   A block argument is uniform if the branches to its block and the values that they pass are.
//
// The branch that parts the warp roles counts as uniform for a barrier that names its threads.
//
// Each goal is assumed while its premises are proved, which settles loops.

#include "triton/Analysis/Uniformity.h"

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <variant>

namespace mlir::triton {
namespace {

using LLVM::LLVMFuncOp;

bool mentions(StringRef text, std::initializer_list<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return text.contains(word); });
}

bool isBarrier(Operation &op) {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmString().contains("bar") &&
           mentions(assembly.getAsmString(), {"bar.sync", "bar.red", "bar.cta", "barrier.sync",
                                              "barrier.red", "barrier.cta"});
  return isa<NVVM::Barrier0Op, NVVM::BarrierOp>(op);
}

bool isForAll(Operation *barrier) {
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(barrier);
  return !assembly || !assembly.getAsmString().contains(",");
}

/// Whether equal operands give equal results in every thread.
bool preservesUniformity(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<NVVM::BlockIdXOp, NVVM::BlockIdYOp, NVVM::BlockIdZOp, NVVM::GridDimXOp,
            NVVM::GridDimYOp, NVVM::GridDimZOp, NVVM::BlockDimXOp>([](auto) { return true; })
      .Case([](LLVM::CallOp call) { return call->hasAttr(kPureCallAttr); })
      .Case([](LLVM::CallIntrinsicOp call) {
        return !call.getArgs().empty() &&
               llvm::none_of(call.getArgs().getTypes(), llvm::IsaPred<LLVM::LLVMPointerType>) &&
               !mentions(call.getIntrin(), {".sync"});
      })
      .Case([](LLVM::InlineAsmOp assembly) {
        return !assembly.getHasSideEffects() &&
               !mentions(assembly.getAsmString(), {"%tid", "%lane", "%warpid", "%clock",
                                                   "%globaltimer", ".sync", "activemask"});
      })
      .Default([](Operation *other) {
        return isa<LLVM::LLVMDialect>(other->getDialect()) && isMemoryEffectFree(other);
      });
}

/// The blocks that `block` leads to, but those of failed asserts.
SmallVector<Block *, 2> getLiveSuccessors(Block *block) {
  SmallVector<Block *, 2> successors;
  for (Block *successor : block->getSuccessors())
    if (!isa<LLVM::UnreachableOp>(successor->back()))
      successors.push_back(successor);
  return successors;
}

/// For each block of a function, the blocks whose branches decide whether it runs.
class ControlDependence {
public:
  void add(Region &body) {
    computePostDominators(body);
    for (Block &block : body) {
      SmallVector<Block *, 2> live = getLiveSuccessors(&block);
      for (Block *successor : block.getSuccessors()) {
        if (!llvm::is_contained(live, successor))
          deciders[successor].push_back(&block);
        else if (live.size() > 1)
          for (Block *runner = successor; runner && runner != postDominator.lookup(&block);
               runner = postDominator.lookup(runner))
            deciders[runner].push_back(&block);
      }
    }
  }

  ArrayRef<Block *> getDeciders(Block *block) { return deciders[block]; }

private:
  /// Cooper, Harvey and Kennedy's algorithm on the reversed graph, whose root is the null block.
  /// MLIR's own cannot leave out the exits through asserts.
  void computePostDominators(Region &body) {
    SmallVector<Block *> postOrder;
    DenseMap<Block *, size_t> number;
    DenseSet<Block *> exits;
    auto visitFrom = [&](Block *exit) {
      if (!number.try_emplace(exit).second)
        return;
      exits.insert(exit);
      SmallVector<std::pair<Block *, Block::pred_iterator>> stack = {{exit, exit->pred_begin()}};
      while (!stack.empty()) {
        auto &[block, next] = stack.back();
        if (next == block->pred_end()) {
          number[block] = postOrder.size();
          postOrder.push_back(stack.pop_back_val().first);
        } else if (Block *predecessor = *next++; number.try_emplace(predecessor).second) {
          stack.emplace_back(predecessor, predecessor->pred_begin());
        }
      }
    };
    // What reaches no return is an endless loop, any block of which may stand for its exit.
    for (bool endless : {false, true})
      for (Block &block : body)
        if (!isa<LLVM::UnreachableOp>(block.back()) &&
            (endless || getLiveSuccessors(&block).empty()))
          visitFrom(&block);
    number[nullptr] = postOrder.size();

    auto meet = [&](Block *a, Block *b) {
      while (a != b) {
        Block *&lower = number[a] < number[b] ? a : b;
        lower = postDominator[lower];
      }
      return a;
    };
    for (bool changed = true; std::exchange(changed, false);) {
      for (Block *block : llvm::reverse(postOrder)) {
        std::optional<Block *> nearest;
        if (exits.contains(block))
          nearest = nullptr;
        for (Block *successor : getLiveSuccessors(block))
          if (postDominator.contains(successor))
            nearest = nearest ? meet(*nearest, successor) : successor;
        auto [entry, isNew] = postDominator.try_emplace(block, *nearest);
        changed |= std::exchange(entry->second, *nearest) != *nearest || isNew;
      }
    }
  }

  DenseMap<Block *, Block *> postDominator;
  DenseMap<Block *, SmallVector<Block *, 2>> deciders;
};

class Prover {
public:
  explicit Prover(ModuleOp module) : symbols(module) {
    for (LLVMFuncOp function : module.getOps<LLVMFuncOp>())
      for (Operation &op : function.getBody().getOps()) {
        if (isBarrier(op))
          barriers.push_back(&op);
        else if (LLVMFuncOp callee = getDefinedCallee(&op))
          callers[callee].push_back(cast<LLVM::CallOp>(op));
      }
    if (!barriers.empty())
      for (LLVMFuncOp function : module.getOps<LLVMFuncOp>())
        control.add(function.getBody());
  }

  LogicalResult run() {
    // What holds for all threads holds within a role, so those barriers go first.
    std::ranges::stable_partition(barriers, isForAll);
    for (Operation *barrier : barriers) {
      isWithinRole = !isForAll(barrier);
      require(barrier->getBlock());
      while (!goals.empty()) {
        Goal goal = goals.pop_back_val();
        if (std::holds_alternative<Block *>(goal))
          requirePremises(std::get<Block *>(goal));
        else if (auto argument = dyn_cast<BlockArgument>(std::get<Value>(goal)))
          requirePremises(argument);
        else if (auto result = cast<OpResult>(std::get<Value>(goal)); !requirePremises(result))
          return report(barrier, result.getOwner());
      }
    }
    return success();
  }

private:
  using Goal = std::variant<Block *, Value>;

  void require(Block *block) {
    if (assumed.insert(block).second)
      goals.emplace_back(block);
  }

  void require(Value value) {
    if (assumed.insert(value.getAsOpaquePointer()).second)
      goals.emplace_back(value);
  }

  void requireBranch(Block *block) {
    require(block);
    if (isa<LLVM::CondBrOp, LLVM::SwitchOp>(block->back()))
      require(block->back().getOperand(0));
  }

  LLVMFuncOp getDefinedCallee(Operation *op) {
    auto call = dyn_cast<LLVM::CallOp>(op);
    auto callee =
        call && call.getCallee() ? symbols.lookup<LLVMFuncOp>(*call.getCallee()) : nullptr;
    return callee && !callee.isExternal() ? callee : nullptr;
  }

  void requirePremises(Block *block) {
    for (Block *decider : control.getDeciders(block))
      requireBranch(decider);
    for (LLVM::CallOp call : callers[block->getParentOp()])
      require(call->getBlock());
  }

  void requirePremises(BlockArgument argument) {
    Block *block = argument.getOwner();
    unsigned index = argument.getArgNumber();
    if (block->isEntryBlock())
      for (LLVM::CallOp call : callers[block->getParentOp()])
        require(call.getArgOperands()[index]);
    for (auto edge = block->pred_begin(); edge != block->pred_end(); ++edge) {
      if (getLiveSuccessors(*edge).size() > 1)
        requireBranch(*edge);
      require(*edge);
      auto branch = cast<BranchOpInterface>((*edge)->back());
      require(branch.getSuccessorOperands(edge.getSuccessorIndex())[index]);
    }
  }

  bool requirePremises(OpResult result) {
    Operation *op = result.getOwner();
    if (op->hasAttr(kUniformAttr) || op->hasAttr(kRoleAttr))
      return op->hasAttr(kUniformAttr) || isWithinRole;
    require(op->getBlock());
    if (LLVMFuncOp callee = getDefinedCallee(op)) {
      for (LLVM::ReturnOp exit : callee.getOps<LLVM::ReturnOp>()) {
        require(exit->getBlock());
        require(exit.getArg());
      }
      return true;
    }
    for (Value operand : op->getOperands())
      require(operand);
    return preservesUniformity(op);
  }

  static LogicalResult report(Operation *barrier, Operation *source) {
    InFlightDiagnostic error = source->hasAttr(kUserCodeAttr) ? emitUserError(barrier->getLoc())
                                                              : emitError(barrier->getLoc());
    error << "this barrier depends on a branch that threads may take differently";
    error.attachNote(source->getLoc())
        << "the branch depends on this '" << source->getName() << "', which may differ by thread";
    return error;
  }

  SymbolTable symbols;
  SmallVector<Operation *> barriers;
  DenseMap<Operation *, SmallVector<LLVM::CallOp>> callers;
  ControlDependence control;
  DenseSet<const void *> assumed;
  SmallVector<Goal> goals;
  bool isWithinRole = false;
};

struct VerifyUniformBarriers : PassWrapper<VerifyUniformBarriers, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VerifyUniformBarriers)

  StringRef getArgument() const final { return "verify-uniform-barriers"; }
  StringRef getDescription() const final {
    return "Prove that no barrier depends on a branch that threads may take differently";
  }

  void runOnOperation() final {
    if (failed(verifyUniformBarriers(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace

LogicalResult verifyUniformBarriers(ModuleOp module) { return Prover(module).run(); }

std::unique_ptr<Pass> createVerifyUniformBarriers() {
  return std::make_unique<VerifyUniformBarriers>();
}

} // namespace mlir::triton
