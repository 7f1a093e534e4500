nereid_unit_test(RuntimeTest SOURCES ParametersTest.cpp LINK NereidRuntime)
