find_package(Threads REQUIRED)

nereid_library(NereidSimulator
  SOURCES
    Checks/GlobalRaces.cpp
    Checks/Knowledge.cpp
    Checks/Shadow.cpp
    Checks/Undefined.cpp
    Checks/UndefinedMemory.cpp
    Decode/Assembly.cpp
    Decode/Decoder.cpp
    Decode/Loader.cpp
    Decode/Ranking.cpp
    Decode/RegisterAllocation.cpp
    Decode/RegisterFlow.cpp
    Decode/Symbols.cpp
    FloatFormat.cpp
    Instructions/AsyncCopy.cpp
    Instructions/Atomic.cpp
    Instructions/Bits.cpp
    Instructions/BulkCopy.cpp
    Instructions/Call.cpp
    Instructions/Collective.cpp
    Instructions/Compare.cpp
    Instructions/Control.cpp
    Instructions/Convert.cpp
    Instructions/Float.cpp
    Instructions/Integer.cpp
    Instructions/Lanewise.cpp
    Instructions/LoadStore.cpp
    Instructions/Mbarrier.cpp
    Instructions/Mma.cpp
    Instructions/Move.cpp
    Instructions/Opcodes.cpp
    Instructions/TensorMap.cpp
    Instructions/Wgmma.cpp
    Kernel.cpp
    Machine/Access.cpp
    Machine/Clusters.cpp
  Machine/GlobalMemory.cpp
    Machine/Grid.cpp
    Machine/Program.cpp
    Machine/Reports.cpp
    Machine/Traffic.cpp
    Machine/Warp.cpp
    Module.cpp
    Parse/ExpressionParser.cpp
    Parse/Lexer.cpp
    Parse/Parser.cpp
    Trace/Slice.cpp
    Trace/Tracer.cpp
  LINK Threads::Threads)
target_include_directories(NereidSimulator PRIVATE .)
# Registers are untyped bytes, and each floating-point operation must round by itself.
target_compile_options(NereidSimulator PRIVATE
  -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_precompile_headers(NereidSimulator PRIVATE
  <algorithm> <atomic> <cmath> <deque> <map> <memory> <mutex> <optional> <random> <span> <string>
  <unordered_map> <variant> <vector>)
