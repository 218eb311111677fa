//! What each effect excuses, and above all what it does not. Times are seconds into a run, and the
//! fault of each test lasts from second 10 to second 20.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::Effect::{
    PostgresFails, RabbitMqLosesMessages, RedisLosesAll, RedisLosesRecentWrites, RedisMissesWrites,
};
use super::InstanceId::{First, Second};
use super::{CartChange, CartRead, CopyWrite, Damage, Effect, InstanceId, Span};

const EFFECTS: [Effect; 5] = [
    RedisMissesWrites,
    RedisLosesRecentWrites,
    RedisLosesAll,
    RabbitMqLosesMessages,
    PostgresFails,
];

fn at(second: u64) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + Duration::from_secs(second)
}

fn span(seconds: Range<u64>) -> Span {
    Span { from: at(seconds.start), until: at(seconds.end) }
}

fn change(seconds: Range<u64>) -> CartChange {
    CartChange { span: span(seconds), instances_without_redis: Vec::new() }
}

fn read(instance: InstanceId, second: u64) -> CartRead {
    CartRead { instance, answered_at: at(second) }
}

fn after_a_fault(effect: Effect) -> Damage {
    let mut damage = Damage::default();
    damage.note_fault(effect, at(10));
    damage.note_recovery(at(20));
    damage
}

/// Returns the effects after which `question` is answered with yes.
fn effects_that(question: impl Fn(&Damage) -> bool) -> Vec<Effect> {
    EFFECTS.into_iter().filter(|effect| question(&after_a_fault(*effect))).collect()
}

#[test]
fn a_guest_cart_may_be_lost_only_if_it_lived_while_redis_lost_data() {
    let excuse = |life| {
        let life = span(life);
        effects_that(|damage| damage.explains_lost_guest_cart(life))
    };

    assert_eq!(excuse(1..11), [RedisLosesRecentWrites, RedisLosesAll]);
    assert_eq!(excuse(19..30), [RedisLosesRecentWrites, RedisLosesAll]);
    assert_eq!(excuse(1..9), []);
    assert_eq!(excuse(21..30), []);
}

#[test]
fn an_old_cart_may_be_shown_only_if_redis_could_miss_or_lose_its_last_change() {
    let excuse = |changed, read_at| {
        let change = change(changed);
        effects_that(|damage| damage.explains_old_cart(&change, read(First, read_at)))
    };

    assert_eq!(excuse(9..11, 12), [RedisMissesWrites, RedisLosesRecentWrites, RedisLosesAll]);
    assert_eq!(excuse(18..19, 21), [RedisMissesWrites, RedisLosesRecentWrites, RedisLosesAll]);
    assert_eq!(excuse(8..9, 15), [RedisLosesRecentWrites, RedisLosesAll]);
    assert_eq!(excuse(7..8, 9), []);
    assert_eq!(excuse(21..22, 23), []);
}

#[test]
fn an_instance_that_lost_redis_excuses_an_old_cart_only_on_the_other_instance() {
    let no_fault = Damage::default();
    let missed = CartChange { instances_without_redis: vec![First], ..change(1..2) };

    assert!(no_fault.explains_old_cart(&missed, read(Second, 3)));
    assert!(!no_fault.explains_old_cart(&missed, read(First, 3)));
    assert!(!no_fault.explains_old_cart(&change(1..2), read(Second, 3)));
}

#[test]
fn a_write_that_redis_took_is_undone_only_if_redis_goes_back_before_it_is_saved() {
    let excuse = |taken| {
        let write = CopyWrite::Taken(span(taken));
        effects_that(|damage| damage.explains_old_copy(write))
    };

    assert_eq!(excuse(7..8), [RedisLosesRecentWrites]);
    assert_eq!(excuse(19..21), [RedisLosesRecentWrites]);
    assert_eq!(excuse(5..6), []);
    assert_eq!(excuse(21..22), []);
}

#[test]
fn a_write_that_was_left_to_a_worker_is_lost_only_by_a_loss_that_had_not_ended_yet() {
    let excuse = |since| {
        let write = CopyWrite::LeftToWorker { since: at(since) };
        effects_that(|damage| damage.explains_old_copy(write))
    };

    assert_eq!(excuse(1), [RedisLosesRecentWrites, RabbitMqLosesMessages]);
    assert_eq!(excuse(19), [RedisLosesRecentWrites, RabbitMqLosesMessages]);
    assert_eq!(excuse(21), []);
}

#[test]
fn lost_messages_excuse_the_copy_of_a_cart_only_if_redis_could_miss_its_change() {
    let mut damage = after_a_fault(RedisMissesWrites);
    damage.note_fault(RabbitMqLosesMessages, at(30));
    damage.note_recovery(at(40));
    let is_excused = |change| damage.explains_old_copy(damage.copy_write_of(&change));

    assert!(is_excused(change(15..16)));
    assert!(is_excused(CartChange { instances_without_redis: vec![Second], ..change(35..36) }));
    assert!(!is_excused(change(5..6)));
    assert!(!is_excused(change(35..36)));
}

#[test]
fn a_payment_may_be_refused_only_while_postgres_fails() {
    let excuse = |sent| {
        let sent = span(sent);
        effects_that(|damage| damage.explains_refused_payment(sent))
    };

    assert_eq!(excuse(9..11), [PostgresFails]);
    assert_eq!(excuse(19..21), [PostgresFails]);
    assert_eq!(excuse(8..9), []);
    assert_eq!(excuse(21..22), []);
}

#[test]
fn a_crowd_may_go_unserved_only_while_postgres_or_redis_fails() {
    let excuse = |wave| {
        let wave = span(wave);
        effects_that(|damage| damage.explains_unserved_crowd(wave))
    };

    let faults = [RedisMissesWrites, RedisLosesRecentWrites, RedisLosesAll, PostgresFails];
    assert_eq!(excuse(12..13), faults);
    assert_eq!(excuse(21..22), []);
}

#[test]
fn a_fault_lasts_until_the_next_recovery_and_a_later_fault_does_not_lengthen_it() {
    let mut damage = after_a_fault(RedisLosesAll);
    damage.note_fault(RedisLosesAll, at(30));
    assert!(damage.explains_lost_guest_cart(span(50..51)));

    damage.note_recovery(at(40));

    assert!(!damage.explains_lost_guest_cart(span(50..51)));
    assert!(!damage.explains_lost_guest_cart(span(25..26)));
}
