nereid_mlir_library(NereidTargetPTX
  SOURCES CodeGen.cpp Libraries.cpp LineInfo.cpp PTX.cpp
  LINK NereidTritonIR MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
       MLIRNVVMToLLVMIRTranslation MLIRTargetLLVMIRExport)
