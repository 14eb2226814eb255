eventfuzz::target!(rumqttc_example::Session);
