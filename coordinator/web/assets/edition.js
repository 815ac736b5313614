"use strict";

/** An exported site has its own copy of this file, which says where its data is. */
const EXPORTED = /** @type {Edition | null} */ (null);
