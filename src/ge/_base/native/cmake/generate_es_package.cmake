# add_es_library and add_es_library_and_whl, and the ES base library that their results link.
include_guard(GLOBAL)
cmake_policy(VERSION 3.16)

get_filename_component(_es_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
# The commands of the installation that holds this file come before others on the PATH.
set(_es_hints "${_es_root}/../../../../../bin" "${_es_root}/../../../.venv/bin")
find_program(GEN_ESB gen_esb HINTS ${_es_hints})
find_program(GE_COMMAND ge HINTS ${_es_hints})
if(NOT GEN_ESB OR NOT GE_COMMAND)
  message(FATAL_ERROR "anyge's commands are not on the PATH: set GEN_ESB and GE_COMMAND")
endif()

get_property(_es_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
file(GLOB _es_sources "${_es_root}/source/*.c")
find_package(Threads REQUIRED)

add_library(es_headers INTERFACE)
target_include_directories(es_headers INTERFACE "${_es_root}/include" "${_es_root}/include/ge")
if("CXX" IN_LIST _es_languages)
  target_compile_features(es_headers INTERFACE cxx_std_17)
endif()

# Makes `name`.so and `name`.a, as the targets `name`_so and `name`_a, from one set of objects.
function(_es_add_pair name folder)
  add_library(${name}_objects OBJECT ${ARGN})
  set_target_properties(${name}_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11)
  # The sources are C, and also compile as C++ in a project that has only that language.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT "C" IN_LIST languages)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
  endif()
  target_link_libraries(${name}_objects PRIVATE es_headers)
  add_library(${name}_so SHARED $<TARGET_OBJECTS:${name}_objects>)
  add_library(${name}_a STATIC $<TARGET_OBJECTS:${name}_objects>)
  set_target_properties(${name}_so ${name}_a PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${folder}" ARCHIVE_OUTPUT_DIRECTORY "${folder}")
endfunction()

set(_es_base eager_style_graph_builder_base)
_es_add_pair(${_es_base} "${CMAKE_CURRENT_BINARY_DIR}/lib64" ${_es_sources})
string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" _es_command "${GE_COMMAND}")
target_compile_definitions(${_es_base}_objects PRIVATE "ES_GE_COMMAND=\"${_es_command}\"")
foreach(_es_kind so a)
  target_link_libraries(${_es_base}_${_es_kind} PUBLIC es_headers Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()

# GE's programs link these names. Here they are all the base library.
foreach(_es_name ${_es_base} ge_runner ge_compiler graph graph_base c_sec)
  if(NOT TARGET ${_es_name})
    add_library(${_es_name} INTERFACE)
    target_link_libraries(${_es_name} INTERFACE ${_es_base}_so)
  endif()
endforeach()

# gen_esb's flags for the sources of a prototype library, and for the headers that they include.
function(_es_prototype_flags target result)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "OPP_PROTO_TARGET ${target} is not a target")
  endif()
  get_target_property(kind ${target} TYPE)
  set(prefix INTERFACE_)
  set(home "${CMAKE_CURRENT_SOURCE_DIR}")
  if(NOT kind STREQUAL "INTERFACE_LIBRARY")
    set(prefix "")
    get_target_property(home ${target} SOURCE_DIR)
  endif()
  get_target_property(sources ${target} ${prefix}SOURCES)
  if(NOT sources)
    message(FATAL_ERROR "${target} has no sources: gen_esb reads REG_OP text, not compiled libraries")
  endif()
  set(flags "")
  foreach(source IN LISTS sources)
    if(source MATCHES "^\\$<TARGET_OBJECTS:(.+)>$")
      _es_prototype_flags(${CMAKE_MATCH_1} inner)
      list(APPEND flags "${inner}")
    elseif(source MATCHES "^\\$<")
      message(FATAL_ERROR "${target} has the source ${source}, which cannot be read: name the file")
    else()
      get_filename_component(source "${source}" ABSOLUTE BASE_DIR "${home}")
      list(APPEND flags "--proto=${source}")
    endif()
  endforeach()
  set(folders "$<TARGET_PROPERTY:${target},${prefix}INCLUDE_DIRECTORIES>")
  list(APPEND flags "--proto_include=$<JOIN:${folders},$<SEMICOLON>--proto_include=>")
  set(macros "$<TARGET_PROPERTY:${target},${prefix}COMPILE_DEFINITIONS>")
  list(APPEND flags "--proto_define=$<JOIN:${macros},$<SEMICOLON>--proto_define=>")
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# The command that archives this release's prototypes, if the build asks for that.
function(_es_archive_command output flags result)
  set(${result} "" PARENT_SCOPE)
  if(NOT GE_ES_EXTRACT_HISTORY OR GE_ES_BRANCH_NAME STREQUAL "master")
    return()
  elseif(NOT GE_ES_RELEASE_VERSION)
    message(FATAL_ERROR "GE_ES_EXTRACT_HISTORY needs GE_ES_RELEASE_VERSION")
  endif()
  set(${result} COMMAND "${GEN_ESB}" ${flags} --es_mode=extract_history --keep_archived
    "--output_dir=${output}" "--release_version=${GE_ES_RELEASE_VERSION}"
    "--release_date=${GE_ES_RELEASE_DATE}" "--branch_name=${GE_ES_BRANCH_NAME}" PARENT_SCOPE)
endfunction()

function(_es_add_library with_wheel)
  cmake_parse_arguments(ES ""
    "ES_LINKABLE_AND_ALL_TARGET;OPP_PROTO_TARGET;OUTPUT_PATH;EXCLUDE_OPS;HISTORY_REGISTRY" "" ${ARGN})
  if(ES_UNPARSED_ARGUMENTS OR NOT ES_ES_LINKABLE_AND_ALL_TARGET)
    message(FATAL_ERROR "add_es_library needs ES_LINKABLE_AND_ALL_TARGET, and does not know: "
                        "${ES_UNPARSED_ARGUMENTS}")
  endif()
  set(name ${ES_ES_LINKABLE_AND_ALL_TARGET})
  string(REGEX REPLACE "^es_" "" module ${name})
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}_build")
  set(source "${output}/${name}.c")
  if(ES_OUTPUT_PATH)
    get_filename_component(output "${ES_OUTPUT_PATH}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  set(headers "${output}/include/${name}")

  set(flags "")
  if(ES_OPP_PROTO_TARGET)
    _es_prototype_flags(${ES_OPP_PROTO_TARGET} flags)
  endif()
  set(installed "$ENV{ASCEND_OPP_PATH}/history_registry/${module}")
  if(ES_HISTORY_REGISTRY)
    get_filename_component(history "${ES_HISTORY_REGISTRY}" ABSOLUTE)
  elseif(DEFINED ENV{ASCEND_OPP_PATH} AND EXISTS "${installed}/index.json")
    set(history "${installed}")
  else()
    set(history "")
  endif()
  list(APPEND flags "--exclude_ops=${ES_EXCLUDE_OPS}" "--history_registry=${history}")
  _es_archive_command("${output}" "${flags}" archive)
  if(with_wheel)
    list(APPEND flags "--wheel_dir=${output}/whl")
  endif()

  # It runs in every build, and rewrites only the files that have changed.
  add_custom_target(generate_${name}
    COMMAND "${GEN_ESB}" ${flags} "--module_name=${module}" "--output_dir=${headers}"
    ${archive}
    BYPRODUCTS "${headers}/es_log.h" COMMAND_EXPAND_LISTS VERBATIM)

  # One source file exports every function.
  file(GENERATE OUTPUT "${source}" CONTENT
    "#define ES_OPERATOR __attribute__((visibility(\"default\")))\n#include \"es_${module}_ops_c.h\"\n")
  _es_add_pair(${name} "${output}/lib64" "${source}")
  add_dependencies(${name}_objects generate_${name})
  target_include_directories(${name}_objects PRIVATE "${headers}")
  foreach(kind so a)
    target_include_directories(${name}_${kind} INTERFACE "${headers}")
    target_link_libraries(${name}_${kind} PUBLIC eager_style_graph_builder_base_${kind})
  endforeach()

  add_custom_target(build_${name})
  add_dependencies(build_${name} ${name}_so ${name}_a)
  add_library(${name} INTERFACE)
  add_dependencies(${name} generate_${name})
  target_link_libraries(${name} INTERFACE ${name}_so)
endfunction()

function(add_es_library)
  _es_add_library(FALSE ${ARGN})
endfunction()

function(add_es_library_and_whl)
  _es_add_library(TRUE ${ARGN})
endfunction()
