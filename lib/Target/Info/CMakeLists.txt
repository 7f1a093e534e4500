nereid_library(NereidTargetInfo SOURCES Cards.cpp Info.cpp)
