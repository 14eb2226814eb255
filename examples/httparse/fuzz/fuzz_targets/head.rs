eventfuzz::target!(eventfuzz::kit::Stream<httparse_example::Head>);
