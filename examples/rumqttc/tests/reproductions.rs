//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use rumqttc::QoS::{AtLeastOnce, ExactlyOnce};
use rumqttc::{
    Event, MqttState, Packet, PubAck, PubComp, PubRec, PubRel, Publish, QoS, Request, StateError,
    Subscribe,
};

fn publish(state: &mut MqttState, qos: QoS) -> Option<u16> {
    match state.handle_outgoing_packet(Publish::new("topic", qos, "payload").into()).unwrap()? {
        Packet::Publish(publish) => Some(publish.pkid),
        other => panic!("{other:?}"),
    }
}

fn receive(state: &mut MqttState, packet: Packet) -> Option<Packet> {
    state.handle_incoming_packet(packet).unwrap()
}

/// A state with room for two, in which id 1 is in flight and id 2 has been acknowledged.
fn first_unanswered(qos: QoS) -> MqttState {
    let mut state = MqttState::new(2, false);
    assert_eq!([publish(&mut state, qos), publish(&mut state, AtLeastOnce)], [Some(1), Some(2)]);
    receive(&mut state, Packet::PubAck(PubAck::new(2)));
    state
}

fn incoming_qos2(dup: bool) -> Packet {
    Packet::Publish(Publish { pkid: 1, dup, ..Publish::new("topic", ExactlyOnce, "payload") })
}

#[test]
fn resent_without_dup() {
    let mut state = first_unanswered(AtLeastOnce);
    let request = state.clean().remove(0);
    let resent = state.handle_outgoing_packet(request).unwrap();
    assert!(matches!(resent, Some(Packet::Publish(Publish { pkid: 1, dup: false, .. }))));
}

#[test]
fn subscription_shares_an_id() {
    let mut state = first_unanswered(AtLeastOnce);
    let sent = state.handle_outgoing_packet(Subscribe::new("topic", AtLeastOnce).into()).unwrap();
    assert!(matches!(sent, Some(Packet::Subscribe(Subscribe { pkid: 1, .. }))));
}

#[test]
fn id_reused_before_pubcomp() {
    let mut state = first_unanswered(ExactlyOnce);
    receive(&mut state, Packet::PubRec(PubRec::new(1)));
    assert_eq!(publish(&mut state, AtLeastOnce), Some(1));
}

#[test]
fn waiting_publish_is_forgotten() {
    let mut state = first_unanswered(ExactlyOnce);
    assert_eq!(publish(&mut state, AtLeastOnce), None);
    receive(&mut state, Packet::PubRec(PubRec::new(1)));
    let sent = receive(&mut state, Packet::PubComp(PubComp::new(1)));
    assert!(matches!(sent, Some(Packet::Publish(Publish { pkid: 1, .. }))));

    assert!(state.clone().clean().is_empty(), "a reconnection would lose it");
    let acknowledged = state.handle_incoming_packet(Packet::PubAck(PubAck::new(1)));
    assert!(matches!(acknowledged, Err(StateError::Unsolicited(1))));
}

#[test]
fn collision_outlives_session() {
    let mut state = first_unanswered(AtLeastOnce);
    assert_eq!(publish(&mut state, AtLeastOnce), None);
    // `EventLoop` drops what this returns if the broker has no session. It then takes no request
    // until id 1 is acknowledged, which the new session never does.
    state.clean();
    assert!(state.collision.is_some());
}

#[test]
fn publishes_resent_out_of_order() {
    let mut state = MqttState::new(3, false);
    assert_eq!([(); 3].map(|()| publish(&mut state, AtLeastOnce)), [Some(1), Some(2), Some(3)]);
    receive(&mut state, Packet::PubAck(PubAck::new(2)));
    assert!(matches!(
        state.clean()[..],
        [Request::Publish(Publish { pkid: 3, .. }), Request::Publish(Publish { pkid: 1, .. })]
    ));
}

#[test]
fn pubrels_resent_out_of_order() {
    let mut state = MqttState::new(2, false);
    assert_eq!([(); 2].map(|()| publish(&mut state, ExactlyOnce)), [Some(1), Some(2)]);
    receive(&mut state, Packet::PubRec(PubRec::new(2)));
    receive(&mut state, Packet::PubRec(PubRec::new(1)));
    assert_eq!(state.clean(), [1, 2].map(|pkid| Request::PubRel(PubRel::new(pkid))));
}

#[test]
fn qos2_delivered_twice() {
    let mut state = MqttState::new(1, false);
    receive(&mut state, incoming_qos2(false));
    state.clean();
    receive(&mut state, incoming_qos2(true));
    let is_message = |event: &&Event| matches!(event, Event::Incoming(Packet::Publish(_)));
    assert_eq!(state.events.iter().filter(is_message).count(), 2);
}

#[test]
fn pubrel_refused_after_reconnect() {
    let mut state = MqttState::new(1, false);
    receive(&mut state, incoming_qos2(false));
    state.clean();
    let reply = state.handle_incoming_packet(Packet::PubRel(PubRel::new(1)));
    assert!(matches!(reply, Err(StateError::Unsolicited(1))));
}
