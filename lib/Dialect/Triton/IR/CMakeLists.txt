set(td triton/Dialect/Triton/IR)
nereid_tablegen(${td}/Dialect.td Dialect.h.inc -gen-dialect-decls)
nereid_tablegen(${td}/Dialect.td Dialect.cpp.inc -gen-dialect-defs)
nereid_tablegen(${td}/Dialect.td Enums.h.inc -gen-enum-decls)
nereid_tablegen(${td}/Dialect.td Enums.cpp.inc -gen-enum-defs)
nereid_tablegen(${td}/Types.td Types.h.inc -gen-typedef-decls)
nereid_tablegen(${td}/Types.td Types.cpp.inc -gen-typedef-defs)
nereid_tablegen(${td}/Ops.td Ops.h.inc -gen-op-decls)
nereid_tablegen(${td}/Ops.td Ops.cpp.inc -gen-op-defs)

nereid_mlir_library(NereidTritonIR
  SOURCES DescriptorOps.cpp Dialect.cpp ElementwiseOps.cpp MemoryOps.cpp ProgramOps.cpp
          RegionOps.cpp ShapeOps.cpp SourcePosition.cpp TileOps.cpp Types.cpp)
