add_layer(assay_report *.cpp */*.cpp)
target_link_libraries(assay_report PUBLIC assay_analysis PRIVATE nlohmann_json::nlohmann_json)
