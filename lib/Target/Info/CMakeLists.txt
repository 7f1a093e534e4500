nereid_library(NereidTargetInfo SOURCES Info.cpp)
