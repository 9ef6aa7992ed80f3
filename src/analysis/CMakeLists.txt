find_package(tomlplusplus REQUIRED)

embed_glob(data/limits/*.toml data/references/*)
add_layer(assay_analysis *.cpp */*.cpp)
target_link_libraries(assay_analysis PUBLIC assay_result
                      PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
