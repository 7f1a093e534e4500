#include "Instructions/Opcodes.h"

namespace nereid::sim {

DecodeFunction findOpcode(std::string_view opcode) {
  static const OpcodeTable table = [] {
    OpcodeTable result;
    for (auto add : {addArithmeticOpcodes, addAtomicOpcodes, addBitOpcodes, addCallOpcodes,
                     addCollectiveOpcodes, addCompareOpcodes, addControlOpcodes, addConvertOpcodes,
                     addCopyOpcodes, addLoadStoreOpcodes, addMbarrierOpcodes, addMmaOpcodes,
                     addMoveOpcodes, addTensorMapOpcodes, addWgmmaOpcodes})
      add(result);
    return result;
  }();
  auto entry = table.find(opcode);
  return entry == table.end() ? nullptr : entry->second;
}

} // namespace nereid::sim
