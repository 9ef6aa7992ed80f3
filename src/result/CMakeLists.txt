add_layer(assay_result *.cpp)
target_link_libraries(assay_result PUBLIC assay_embedded fmt::fmt
                                   PRIVATE nlohmann_json::nlohmann_json)

# A fleet's results are hundreds of megabytes.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>
                                                SKIP_PRECOMPILE_HEADERS ON)
