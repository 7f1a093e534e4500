#include "Instructions/Lanewise.h"

namespace nereid::sim {

static Sources sourcesOf(const Warp &warp, const Instruction &instruction, unsigned lane) {
  Sources values{};
  for (unsigned index = 0; Operand source : instruction.sources())
    values[index++] = warp.get(source, lane);
  return values;
}

void runScalar(Warp &warp, const Instruction &instruction) {
  for (unsigned lane : SetBits{warp.active})
    warp.set(instruction.operands[0], lane,
             instruction.scalar(instruction, sourcesOf(warp, instruction, lane)));
}

void runScalarOnHalves(Warp &warp, const Instruction &instruction) {
  for (unsigned lane : SetBits{warp.active}) {
    Sources low = sourcesOf(warp, instruction, lane);
    Sources high{low[0] >> 16, low[1] >> 16, low[2] >> 16, low[3] >> 16};
    warp.set(instruction.operands[0], lane,
             (instruction.scalar(instruction, low) & 0xffff) | instruction.scalar(instruction, high)
                                                                   << 16);
  }
}

} // namespace nereid::sim
