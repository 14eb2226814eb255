eventfuzz::target!(tungstenite_example::Socket);
