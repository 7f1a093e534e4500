set(td triton/Dialect/TritonGPU/IR)
nereid_tablegen(${td}/Dialect.td Dialect.h.inc -gen-dialect-decls)
nereid_tablegen(${td}/Dialect.td Dialect.cpp.inc -gen-dialect-defs)
nereid_tablegen(${td}/Dialect.td Enums.h.inc -gen-enum-decls)
nereid_tablegen(${td}/Dialect.td Enums.cpp.inc -gen-enum-defs)
nereid_tablegen(${td}/Dialect.td Attributes.h.inc -gen-attrdef-decls)
nereid_tablegen(${td}/Dialect.td Attributes.cpp.inc -gen-attrdef-defs)
nereid_tablegen(${td}/Dialect.td Types.h.inc -gen-typedef-decls -typedefs-dialect=ttg)
nereid_tablegen(${td}/Dialect.td Types.cpp.inc -gen-typedef-defs -typedefs-dialect=ttg)
nereid_tablegen(${td}/Ops.td Ops.h.inc -gen-op-decls)
nereid_tablegen(${td}/Ops.td Ops.cpp.inc -gen-op-defs)

nereid_mlir_library(NereidTritonGPUIR
  SOURCES Attributes.cpp Dialect.cpp Marks.cpp Ops.cpp Queries.cpp
  LINK NereidLayout NereidTargetInfo NereidTritonIR)
