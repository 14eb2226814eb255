eventfuzz::target!(quinn_proto_example::Streams);
