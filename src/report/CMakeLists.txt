add_layer(assay_report *.cpp */*.cpp)
target_link_libraries(assay_report PUBLIC assay_analysis PRIVATE nlohmann_json::nlohmann_json)
embed_glob(src/report/web/* data/definitions.json)
include(${PROJECT_SOURCE_DIR}/cmake/chart_js.cmake)
