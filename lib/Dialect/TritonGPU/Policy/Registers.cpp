#include "triton/Dialect/TritonGPU/Policy/Registers.h"

namespace mlir::triton::gpu {

unsigned estimateRegisters(const Launch &launch, ArrayRef<Type> tiles) {
  unsigned registers = 0;
  for (Type tile : tiles) {
    std::optional<Layout> layout = findLayout(cast<RankedTensorType>(tile));
    registers += layout ? layout->numRegisters() * getElementBytes(tile) / nereid::kWordBytes
                        : launch.registersFor(tile);
  }
  // Addresses, masks and counters, of which larger tiles have a few more. A producer
  // takes some of them over.
  return registers + (launch.consumerRegisters ? 24 : 32) + registers / 16;
}

} // namespace mlir::triton::gpu
