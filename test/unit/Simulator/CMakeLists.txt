nereid_unit_test(SimulatorTests SOURCES MutationTest.cpp Mutator.cpp LINK NereidSimulator)
target_compile_definitions(SimulatorTests PRIVATE SEED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
