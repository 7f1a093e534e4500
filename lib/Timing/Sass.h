// A kernel's machine code: what each instruction occupies and waits for, its blocks and its loops.

#pragma once

#include "triton/Timing/Timing.h"

namespace nereid::timing {

enum class Kind : uint8_t {
  Plain,
  Shared,
  Load,
  Store,
  Atomic,
  Local,
  AsyncCopy,
  CommitCopies,
  AwaitGroups,
  Wgmma,
  AwaitWgmmas,
  TensorLoad,
  TensorStore,
  ExpectBytes,
  /// A plain arrival at an mbarrier, by which a consumer frees a slot.
  Release,
  InitialiseMbarrier,
  SetRegisters,
  AwaitMbarrier,
  Synchronise,
  Branch,
};

constexpr uint8_t noScoreboard = 7;
constexpr unsigned scoreboardCount = 6;
constexpr int noRow = -1;

struct Instruction {
  Kind kind = Kind::Plain;
  /// `Issue` if it needs no more than its slot.
  Resource pipe = Resource::Issue;
  /// The cycles for which it occupies its pipe, on Ampere and on Hopper.
  std::array<float, 2> interval{1, 1};
  /// Until its scoreboard clears, unless memory decides that.
  float latency = 0;
  /// Floating-point or tensor-core operations of the whole warp.
  float operations = 0;
  /// Of one lane's access, in words.
  uint8_t width = 1;
  bool bypassesL1 = false;
  /// It stands for exactly one instruction of PTX, so its copies tell how a loop was unrolled.
  bool isAnchor = false;

  // From its control bits.
  uint8_t stall = 1;
  uint8_t resultScoreboard = noScoreboard, operandScoreboard = noScoreboard, waitMask = 0;
  /// A wgmma that ends a group; or for a wait, the scoreboard and the groups that may stay pending.
  bool endsGroup = false;
  uint8_t awaited = 0, leftPending = 0;

  /// An index into the tracer's lines.
  int row = noRow;
};

struct Block {
  uint32_t begin = 0, end = 0;
  std::vector<uint32_t> successors{};
  /// The block at which a subroutine starts that it calls last.
  std::optional<uint32_t> callee{};
  /// It calls one of the assembler's own routines for rare operands.
  bool isSlowPath = false;
  bool returns = false;
  /// The innermost, or -1 if the block is never reached.
  int loop = -1;
};

struct Loop {
  struct Member {
    bool isLoop;
    uint32_t index;
  };

  /// In an order in which they can run.
  std::vector<Member> members{};
  int parent = -1;
  uint32_t header = 0;
  /// A block that branches back to the header.
  uint32_t latch = 0;
};

struct Code {
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;
  /// The first is the kernel itself.
  std::vector<Loop> loops;
  unsigned registers = 0;
};

Code parseListing(std::string_view listing, const sim::Tracer &tracer);

/// Sets what follows from the opcode, such as `LDG.E.128`, and from the operands.
void classify(Instruction &instruction, std::string_view opcode, std::string_view operands,
              std::string_view ptxOpcode);

void findLoops(Code &code);

unsigned readRegisterCount(std::string_view cubin, std::string_view entry);

/// The number that `text` starts with; 0 if there is none.
uint64_t readNumber(std::string_view text, int base = 10);

} // namespace nereid::timing
