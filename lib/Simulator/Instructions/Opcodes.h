// The families of instructions. Each file holds a family's decoding and its execution.

#pragma once

#include "Machine/Timeline.h"

#include <unordered_map>

namespace nereid::sim {

class Decoder;

using DecodeFunction = void (*)(Decoder &);
using OpcodeTable = std::unordered_map<std::string_view, DecodeFunction>;

/// Null for an opcode that the simulator lacks.
DecodeFunction findOpcode(std::string_view opcode);

void addArithmeticOpcodes(OpcodeTable &table);
void addAtomicOpcodes(OpcodeTable &table);
void addBitOpcodes(OpcodeTable &table);
void addCallOpcodes(OpcodeTable &table);
void addCollectiveOpcodes(OpcodeTable &table);
void addCompareOpcodes(OpcodeTable &table);
void addControlOpcodes(OpcodeTable &table);
void addConvertOpcodes(OpcodeTable &table);
void addCopyOpcodes(OpcodeTable &table);
void addLoadStoreOpcodes(OpcodeTable &table);
void addMbarrierOpcodes(OpcodeTable &table);
void addMmaOpcodes(OpcodeTable &table);
void addMoveOpcodes(OpcodeTable &table);
void addTensorMapOpcodes(OpcodeTable &table);
void addWgmmaOpcodes(OpcodeTable &table);

// Families that share an opcode with another.

void decodeFloatArithmetic(Decoder &decoder, Type type);
void decodeBulkCopy(Decoder &decoder);
void decodeCommitGroup(Decoder &decoder, Queue queue);
void decodeWaitGroup(Decoder &decoder, Queue queue);

/// The handler of pure hints.
inline void doNothing(Warp &, const Instruction &) {}

/// `label` is a number that the loader later replaces by a position.
void makeBranch(Instruction &instruction, uint32_t label);

} // namespace nereid::sim
