eventfuzz::target!(hyper_example::PipelineFlush);
