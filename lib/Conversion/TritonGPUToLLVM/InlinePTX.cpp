#include "InlinePTX.h"

namespace mlir::triton::gpu {

std::string operandList(unsigned first, unsigned count, bool asVector) {
  std::string list = asVector ? "{" : "";
  for (unsigned index : llvm::seq(count))
    list += (index ? ", $" : "$") + std::to_string(first + index);
  return asVector ? list + "}" : list;
}

SmallVector<Type> getWordTypes(Emitter &emit, unsigned elementBytes, unsigned bytes) {
  unsigned wordBytes = std::min(bytes, std::max(4U, elementBytes));
  return SmallVector<Type>(bytes / wordBytes, emit.getIntegerType(std::max(2U, wordBytes) * 8));
}

std::string accessSuffix(unsigned elementBytes, unsigned bytes) {
  unsigned wordBytes = std::min(bytes, std::max(4U, elementBytes));
  std::string type = ".b" + std::to_string(wordBytes * 8);
  return bytes == wordBytes ? type : ".v" + std::to_string(bytes / wordBytes) + type;
}

void fenceSchedule(Emitter &emit) { emit.ptx("pmevent.mask 0;", {}, {}, Emitter::Effects::Some); }

Registers ptxIf(Emitter &emit, Value condition, const Twine &instruction, TypeRange results,
                Registers operands, ValueRange initial) {
  if (Emitter::constantValue(condition) == 0 && initial.size() == results.size())
    return initial;
  if (Emitter::constantValue(condition) == 1)
    return emit.ptx(instruction.str(), results, operands, Emitter::Effects::Some);
  std::string guarded = ("@$" + Twine(results.size() + operands.size()) + " " + instruction).str();
  operands.push_back(condition);
  return emit.ptx(guarded, results, operands, Emitter::Effects::Some, initial);
}

} // namespace mlir::triton::gpu
