paceline_schema(caffe)
paceline_library(import
  SOURCES
    caffe_data.cpp caffe_graph.cpp caffe_layers.cpp caffe_net.cpp caffe_solver.cpp entry.cpp
    import.cpp prototxt.cpp remarks.cpp rudra_blocks.cpp rudra_job.cpp rudra_net.cpp source.cpp
  PRIVATE paceline_advice paceline_caffe_schema)
