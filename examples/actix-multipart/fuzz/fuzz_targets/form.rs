eventfuzz::target!(eventfuzz::kit::Stream<actix_multipart_example::Form>);
