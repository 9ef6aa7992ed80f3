add_layer(assay_sass *.cpp */*.cpp)
target_link_libraries(assay_sass PUBLIC assay_result)
