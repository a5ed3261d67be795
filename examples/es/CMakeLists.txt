# cmake -S examples/es -B build -DCMAKE_MODULE_PATH="$(ge config --cmake-dir)"
# cmake --build build && (cd build && ctest --verbose)
cmake_minimum_required(VERSION 3.16)
project(es_examples C CXX)
find_package(GenerateEsPackage REQUIRED)
enable_testing()

# The functions of the built-in operators, and those of our own prototypes.
add_es_library(ES_LINKABLE_AND_ALL_TARGET es_all)
add_library(custom_prototypes OBJECT custom/prototypes.cc)
target_link_libraries(custom_prototypes PRIVATE graph)
add_es_library_and_whl(ES_LINKABLE_AND_ALL_TARGET es_custom OPP_PROTO_TARGET custom_prototypes)

foreach(language c cpp)
  foreach(example tour transformer_block custom_operator)
    add_executable(${example}_${language} ${language}/${example}.${language})
    target_link_libraries(${example}_${language} PRIVATE es_all es_custom)
    add_test(NAME ${example}_${language} COMMAND ${example}_${language})
  endforeach()
endforeach()
