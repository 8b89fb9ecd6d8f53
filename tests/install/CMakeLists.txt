# Building, installing and packaging as a user would: each script here is the test install/NAME.

barrow_add_suite(install 600)
# It builds the product again, so it starts first.
set_tests_properties(install/from_a_clone PROPERTIES COST 1000)
