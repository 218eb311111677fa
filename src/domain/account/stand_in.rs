//! The ids by which customers are shown to logins and keys that may see no personal data.
//!
//! A JWT customer's id is a hash of their issuer and subject, so whoever guesses the subject can
//! work out the id. A stand-in is the id encrypted as a single AES block. It therefore has the shape
//! of an id, is the same on every instance, and needs no table to lead back to its customer.

use aes::{
    Aes256, Block,
    cipher::{BlockDecrypt, BlockEncrypt, KeyInit},
};
use secrecy::{ExposeSecret, SecretString};
use uuid::Uuid;

use crate::common::{
    digest,
    ids::{CustomerId, LineId},
};

pub struct StandIns(Aes256);

impl StandIns {
    pub fn new(secret: &SecretString) -> Self {
        let key = digest::bytes(&[secret.expose_secret().as_bytes(), b"stand-ins"]);
        Self(Aes256::new(&key.into()))
    }

    pub fn of(&self, customer: CustomerId) -> CustomerId {
        let mut block = Block::from(customer.0.into_bytes());
        self.0.encrypt_block(&mut block);
        Uuid::from_bytes(block.into()).into()
    }

    /// The id by which an order's line is shown. One with attributes has a hash of them as its real
    /// id, against which a guess at them could be tested.
    pub fn of_line(&self, sku: &str, id: &LineId) -> String {
        if **id == *sku {
            return sku.to_owned();
        }
        let mut block = Block::from(digest::short(&[id.as_bytes()]));
        self.0.encrypt_block(&mut block);
        format!("{sku}:{}", hex::encode(<[u8; 16]>::from(block)))
    }

    /// The customer for whom this id stands. Any other id, a customer's real one included, gives an
    /// id that names nobody.
    pub fn customer_behind(&self, stand_in: CustomerId) -> CustomerId {
        let mut block = Block::from(stand_in.0.into_bytes());
        self.0.decrypt_block(&mut block);
        Uuid::from_bytes(block.into()).into()
    }
}
