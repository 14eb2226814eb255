eventfuzz::target!(eventfuzz::kit::Stream<tokio_util_example::LengthDelimited>);
