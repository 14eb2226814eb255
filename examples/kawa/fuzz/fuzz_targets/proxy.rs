eventfuzz::target!(eventfuzz::kit::Stream<kawa_example::Proxy>);
