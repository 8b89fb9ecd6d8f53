# Rules for the code itself: each script here is the test structure/NAME.

file(GENERATE OUTPUT gate_objects CONTENT "$<JOIN:$<TARGET_OBJECTS:barrow_gate>,\n>\n")
file(GENERATE OUTPUT ordinary_objects CONTENT "$<JOIN:$<TARGET_OBJECTS:barrow_library>,\n>\n")
barrow_add_suite(structure 60)
