eventfuzz::target!(eventfuzz::kit::Stream<sse_stream_example::Events>);
