add_layer(assay_result *.cpp)
target_link_libraries(assay_result PUBLIC assay_embedded fmt::fmt
                                   PRIVATE nlohmann_json::nlohmann_json)
