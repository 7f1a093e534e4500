nereid_library(NereidRuntime
  SOURCES
    CudaApi.cpp
    CudaDevice.cpp
    Parameters.cpp
    SimulatorDevice.cpp
  LINK
    ${CMAKE_DL_LIBS})
