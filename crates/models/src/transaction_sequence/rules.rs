use eventfuzz::Invariant;

/// What the layer promises. The first five hold it to its own reports, and the rest to the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Invariant)]
pub enum Rule {
    /// A transaction that ends leaves the store, and arms no timer as it goes.
    NothingOutlives,
    /// A timer, or any other call, for a removed key does nothing.
    RemovedKeyInert,
    /// The store holds only transactions that have not ended, and all of them can end.
    BoundedStore,
    /// A transaction is in a state that its machine has.
    NamedState,
    /// A response to a live client transaction reaches it.
    RoutableResponse,
    /// A request reaches its transaction or starts one, and no message reaches another.
    Matching,
    /// The next state is the one in the machine's table.
    Transition,
    /// Exactly the table's messages are sent, and a repeat equals the original.
    Wire,
    /// The application hears exactly the table's events.
    Delivery,
    /// Each timer that counts in a state is armed, for the right time.
    Timers,
    /// An input with no arc in the machine changes nothing.
    NoArc,
    /// Live transactions have distinct keys, and an event changes none but its own.
    Isolation,
}
