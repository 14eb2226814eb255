eventfuzz::target!(tungstenite_example::Handshake);
