add_layer(assay_cluster *.cpp)
target_link_libraries(assay_cluster PUBLIC assay_report assay_runner)
